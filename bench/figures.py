"""Measure the named parts, or all, and rewrite the pages that show them. `bench/run` builds, then runs this."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import machine
import page
from contenders import COMMAND, LARGE, MODULE, SMALL, Disagreement, describe, load, race
from limits import Probe, Work
from results import Results, Row

HERE = Path(__file__).parent
GROUPS = ["formulas", "arrays", "loops", "gradients", "exact", "fields", "untuned"]
# Each takes the executable and prints the block of docs/performance.md that has its name.
SCRIPTS = ["overheads", "editor", "loading", "export", "ratios"]
PARTS = GROUPS + SCRIPTS


def measure(program: Path, matrixc: str, probe: Probe) -> Row:
    print(f"{program.parent.name}/{program.stem}: ", end="", flush=True)
    module, times = load(program), race(program, [LARGE, SMALL], [COMMAND, MODULE], matrixc)
    print(describe(times[LARGE]))
    return Row(program.stem, times[LARGE], times[SMALL], probe.limit(Work(**module.least(**module.LARGE))))


def run_script(name: str, matrixc: str) -> str:
    """What it prints, fenced unless that is a Markdown table."""
    printed = subprocess.check_output([sys.executable, "-B", HERE / f"{name}.py", matrixc], text=True).strip()
    return printed if printed.startswith("|") else f"```\n{printed}\n```"


def refresh(parts: list[str], matrixc: str, probe: Probe) -> None:
    results = Results.last_on(machine.describe())
    results.tables["peaks"] = machine.peaks(probe)
    for part in parts:
        if part in GROUPS:
            rows = [measure(program, matrixc, probe) for program in sorted((HERE / part).glob("*.mx"))]
            results.groups[part], shown = rows, page.workloads({part: rows})
        else:
            shown = results.tables[part] = run_script(part, matrixc)
        print(f"\n{shown}\n", flush=True)
        results.save()
    if missing := [part for part in PARTS if part not in results.groups | results.tables]:
        print(f"The pages are unchanged until this machine has also measured: {' '.join(missing)}")
        return
    results.groups = {group: results.groups[group] for group in GROUPS}
    page.write(results)
    print(page.headline(results.groups))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("matrixc", help="the executable to time, beside the installed module")
    parser.add_argument("parts", nargs="*", help=f"any of: {' '.join(PARTS)}")
    arguments = parser.parse_args()
    if unknown := [part for part in arguments.parts if part not in PARTS]:
        parser.error(f"no part is called {unknown[0]}; there are: {' '.join(PARTS)}")
    with tempfile.TemporaryDirectory() as folder:
        try:
            refresh(arguments.parts or PARTS, arguments.matrixc, Probe(Path(folder)))
        except (Disagreement, subprocess.CalledProcessError) as error:
            sys.exit(f"FAILED, and the pages are unchanged: {error}")


if __name__ == "__main__":
    main()
