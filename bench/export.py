#!/usr/bin/env python3
"""Export loops/tracker.mx as C; time it beside its Eigen peer, and measure its code."""

import ctypes
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from contenders import (
    LARGE,
    TOLERANCE,
    Arrays,
    Disagreement,
    best_time,
    inputs_of,
    load,
    prepare,
    worst_error,
)
from markdown import milliseconds, table, times

PROGRAM = Path(__file__).parent / "loops" / "tracker.mx"


def code_bytes(source: Path, level: str) -> int:
    """Instructions and constants, which is what takes flash."""
    compiled = source.with_suffix(".o")
    subprocess.run(["gcc", level, "-c", source, "-o", compiled], check=True)
    return int(subprocess.check_output(["size", compiled], text=True).splitlines()[1].split()[0])


def time_export(source: Path, level: str, inputs: Arrays, want: Arrays) -> float:
    library = source.with_name(f"tracker{level}.so")
    subprocess.run(["gcc", level, "-shared", "-fPIC", source, "-lm", "-o", library], check=True)
    [room] = re.findall(r"WORKSPACE_BYTES (\d+)", source.with_suffix(".h").read_text())
    x, P, workspace = np.empty(6), np.empty((6, 6)), np.empty(int(room) // 8 + 1)
    arguments = inputs["Z"].ctypes, ctypes.c_double(inputs["dt"]), x.ctypes, P.ctypes, workspace.ctypes
    run = ctypes.CDLL(str(library)).tracker_run
    if run(*arguments) != 0 or not worst_error({"x": x, "P": P}, want) <= TOLERANCE:
        raise Disagreement(f"the exported tracker differs from Eigen's at {level}")
    return best_time(lambda: run(*arguments), 1.0)


def report(matrixc: str) -> str:
    module = load(PROGRAM)
    inputs = inputs_of(module, LARGE)
    with tempfile.TemporaryDirectory() as folder:
        source, steps = Path(folder) / "tracker.c", len(inputs["Z"])
        subprocess.run([matrixc, "build", PROGRAM, "--size", f"steps={steps}", "-o", source], check=True)
        eigen = prepare("eigen", PROGRAM, module, inputs, Path(folder))
        theirs = best_time(eigen, 1.0)
        rows = [["Eigen, `g++ -O3 -march=native`", milliseconds(theirs), "", ""]]
        for level in ("-O2", "-Os"):
            ours, size = time_export(source, level, inputs, eigen()), code_bytes(source, level)
            rows.append([f"Exported, `gcc {level}`", milliseconds(ours), times(theirs / ours), f"{size:,}"])
    return table([f"{steps:,} steps", "ms", "Lead", "Bytes of code"], rows)


if __name__ == "__main__":
    print(report(sys.argv[1]))
