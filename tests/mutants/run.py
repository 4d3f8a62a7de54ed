"""Checks that the tests can fail: breaks one thing at a time, and names the test that notices.

Usage: run.py [NAME...]

A copy of the repository gets every mutant at once, each behind a switch, so that it is built only once.
"""

import json
import os
import re
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COPY = ROOT / "target" / "mutants"
SUITES = ["guards", "plans", "vectors", "ranges", "accuracy", "differential", "derivatives", "cli"]


@dataclass
class Mutant:
    name: str
    file: str
    old: str
    new: str
    suite: str
    """The one to try first, and perhaps a filter for its tests."""
    after: str = ""
    """The text before `old`, where that alone is not unique."""
    included_by: str = ""
    """For a file that is not Rust."""

    def plant(self, files: dict[str, bytes]) -> None:
        text, place = files[self.file].decode(), self.after + self.old
        if text.count(place) != 1:
            sys.exit(f"{self.name}: {self.file} has `{place}` {text.count(place)} times, not once")
        if not self.included_by:
            files[self.file] = text.replace(place, self.after + self.switch(self.old, self.new)).encode()
            return
        files[f"{self.file}.{self.name}"] = text.replace(place, self.after + self.new).encode()
        old, new = (f'include_str!("{Path(self.file).name}{end}")' for end in ("", f".{self.name}"))
        includer = files[self.included_by].decode().replace(old, self.switch(old, new))
        # A constant cannot read the environment, so its uses become calls.
        if constant := re.search(r"const (\w+): &str = (\(if .*\));", includer):
            name, value = constant.groups()
            includer = re.sub(rf"\b{name}\b", f"{name}()", includer.replace(constant[0], ""))
            includer += f"fn {name}() -> &'static str {{ {value} }}\n"
        files[self.included_by] = includer.encode()

    def switch(self, old: str, new: str) -> str:
        return f'(if std::env::var_os("MUTANT_{self.name}").is_some() {{ {new} }} else {{ {old} }})'


def write_copy(mutants: list[Mutant]) -> None:
    listed = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(listed, cwd=ROOT, text=True).splitlines()
    files = {name: (ROOT / name).read_bytes() for name in names if (ROOT / name).is_file()}
    for mutant in mutants:
        mutant.plant(files)
    for name, contents in files.items():
        path = COPY / name
        if not path.exists() or path.read_bytes() != contents:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(contents)
            path.chmod((ROOT / name).stat().st_mode if name in names else 0o644)


def build() -> dict[str, tuple[str, Path]]:
    """Each suite's executable, and the folder that it runs in."""
    command = ["cargo", "test", "--workspace", "--no-run", "--message-format=json-render-diagnostics"]
    command += [f"--target-dir={COPY / 'target'}", *(f"--test={suite}" for suite in SUITES)]
    messages = map(json.loads, subprocess.check_output(command, cwd=COPY).splitlines())
    return {
        it["target"]["name"]: (it["executable"], Path(it["manifest_path"]).parent)
        for it in messages
        if it.get("executable")
    }


def failure(suite: str, built: dict[str, tuple[str, Path]], switch: str) -> str | None:
    name, *filters = suite.split()
    executable, folder = built[name]
    environment = os.environ | {switch: "1"}
    command = [executable, *filters]
    ran = subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=False)
    failed = re.search(rb"^test (\S+) \.\.\. FAILED", ran.stdout, re.MULTILINE)
    return f"{name}: {failed[1].decode() if failed else 'a crash'}" if ran.returncode else None


def main() -> None:
    listed = tomllib.loads((ROOT / "tests/mutants/mutants.toml").read_text())
    mutants = [Mutant(name, **fields) for name, fields in listed.items()]
    write_copy(mutants)
    built, survivors = build(), 0
    chosen = [mutant for mutant in mutants if mutant.name in sys.argv or len(sys.argv) == 1]
    passing: set[str] = set()
    for mutant in chosen:
        verdict = None
        for suite in dict.fromkeys([mutant.suite, *SUITES]):
            if suite not in passing and (broken := failure(suite, built, "MUTANT_none")):
                sys.exit(f"this fails without any mutant: {broken}")
            passing.add(suite)
            if verdict := failure(suite, built, f"MUTANT_{mutant.name}"):
                break
        survivors += verdict is None
        print(f"{mutant.name:36}{verdict or 'SURVIVES'}", flush=True)
    print(f"{len(chosen) - survivors} of {len(chosen)} mutants are caught")
    sys.exit(survivors > 0)


if __name__ == "__main__":
    main()
