"""Measure how time and memory grow with a program, and how soon one that is past a limit is refused.

Usage: python3 bench/scale.py MATRIXC [WORD]. It rewrites the figures of docs/limits.md,
or with a word only prints the rows whose titles have it. It needs nothing but Python.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from markdown import fill, table
from shapes import LARGE, PAST_A_LIMIT, Shape

COMMANDS = {
    "`check`": ["check"],
    "`run`": ["run"],
    "`run`, VM": ["run", "--engine", "vm"],
    "`build`, C": ["build", "-o", "built.c"],
    "`build`, bytecode": ["build", "-o", "built.mxb"],
    "`fmt`": ["fmt"],
}
# 20 seconds of processor time, and 4 GiB of address space.
CAPPED = ["sh", "-c", 'ulimit -t 20; ulimit -v 4194304; exec "$0" "$@"']


class Usage(NamedTuple):
    seconds: float
    megabytes: float
    status: int
    complaint: str


def measure(matrixc: Path, arguments: list[str], shape: Shape, count: int) -> Usage:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as errors:
        program = Path(folder, "program" + shape.suffix)
        with program.open("w") as file:
            file.writelines(shape.pieces(count))
        command = [*CAPPED, str(matrixc), *arguments, program.name]
        child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, used = os.wait4(child.pid, 0)
        errors.seek(0)
        complaint = next((line.strip().split("] ", 1)[-1] for line in errors if "error [" in line), "")
    return Usage(
        used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, os.waitstatus_to_exitcode(status), complaint
    )


def growth_row(matrixc: Path, shape: Shape) -> list[str]:
    cells, peaks = [], [0.0, 0.0]
    for arguments in COMMANDS.values():
        if arguments == ["fmt"] and shape.suffix == ".rr":
            cells.append("")
            continue
        pair = [measure(matrixc, arguments, shape, count) for count in (shape.count // 10, shape.count)]
        cells.append(
            " → ".join(f"failed: {it.complaint}" if it.status else f"{it.seconds * 1e3:,.0f}" for it in pair)
        )
        peaks = [max(peak, it.megabytes) for peak, it in zip(peaks, pair, strict=True)]
    return [shape.title, f"{shape.count:,}", *cells, " → ".join(f"{peak:,.0f}" for peak in peaks)]


def refusal_row(matrixc: Path, shape: Shape) -> list[str]:
    used = measure(matrixc, ["run"], shape, shape.count)
    answer = used.complaint if used.status == 1 else f"failed: status {used.status}"
    return [shape.title, f"{shape.count:,}", f"{used.seconds * 1e3:,.0f}", f"{used.megabytes:,.0f}", answer]


def main() -> None:
    matrixc, word = Path(sys.argv[1]).resolve(), "".join(sys.argv[2:])
    blocks = {}
    for name, headings, shapes, row_of in [
        ("growth", ["Program", "Count", *COMMANDS, "Peak MB"], LARGE, growth_row),
        ("refusals", ["Program", "Count", "ms", "Peak MB", "Answer"], PAST_A_LIMIT, refusal_row),
    ]:
        rows = []
        for shape in (shape for shape in shapes if word in shape.title):
            rows.append(row_of(matrixc, shape))
            print(" | ".join(rows[-1]), flush=True)
        blocks[name] = table(headings, rows)
    if not word:
        fill(Path(__file__).parent.parent / "docs" / "limits.md", blocks)


if __name__ == "__main__":
    main()
