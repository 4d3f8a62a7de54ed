#!/usr/bin/env python3
"""Time loading 100 MB of CSV, beside numpy.loadtxt, and measure the memory that it takes."""

import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from markdown import table, times

REPEATS = 3
COLUMNS = 20
# For each format, the rows that make 100 MB.
ROWS = {"%.18e": 196_000, "%.4f": 667_000}
PROGRAM = "input matrix X[m, n]; print(sum(X .* X));"
# NumPy runs in other processes, because a child's peak memory starts from its parent's.
SAVE = f"""
import sys, numpy
X = numpy.random.default_rng(0).normal(size=(int(sys.argv[2]), {COLUMNS}))
numpy.savetxt(sys.argv[1], X, fmt=sys.argv[3], delimiter=",")
"""
LOAD = """
import sys, time, numpy
start = time.perf_counter()
X = numpy.loadtxt(sys.argv[1], delimiter=",")
print(time.perf_counter() - start, numpy.vdot(X, X))
"""


def measure(*command: str | Path) -> tuple[float, float, list[str]]:
    """Return a process's seconds, its peak megabytes and the words that it printed."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        words = process.stdout.read().split()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, command)
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6, words


def compare(matrixc: str, folder: Path, form: str, rows: int) -> list[str]:
    data, program = folder / "X.csv", folder / "load.mx"
    program.write_text(PROGRAM)
    subprocess.run([sys.executable, "-c", SAVE, data, str(rows), form], check=True)
    peer = [measure(sys.executable, "-c", LOAD, data)[2] for _ in range(REPEATS)]
    theirs = min(float(words[0]) for words in peer)
    ours, peak, words = min(measure(matrixc, "run", program, "--in", f"X={data}") for _ in range(REPEATS))
    if not math.isclose(float(words[-1]), float(peer[0][1]), rel_tol=1e-5):
        sys.exit(f"matrixc and numpy.loadtxt read {form} differently")
    memory = [f"{rows * COLUMNS * 8 / 1e6:.0f} MB", f"{peak:.0f} MB"]
    return [f"`{form}`", f"{theirs:.2f} s", f"{ours:.2f} s", times(theirs / ours), *memory]


def report(matrixc: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        rows = [compare(matrixc, Path(folder), form, count) for form, count in ROWS.items()]
    return table(["Digits", "`numpy.loadtxt`", "`matrixc`", "Lead", "The array", "Our peak memory"], rows)


if __name__ == "__main__":
    print(report(sys.argv[1]))
