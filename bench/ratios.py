#!/usr/bin/env python3
"""Measure what a gradient costs, as a multiple of its function's cost.

Each program in ratios/ has inputs of fixed sizes, and a scalar function f of its input x.
The floor is the ratio that the value has when it also writes an array as large as the gradient.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

PROGRAMS = Path(__file__).parent / "ratios"
GOAL = 4
INPUT = re.compile(r"input \w+(?:<int>)? (\w+)\[([\d, ]+)\](?: in \[0, (\d+)\])?;")
VALUE = "output value = f(x);"
BOTH = "let (value, slope) = value_and_grad(f)(x); output value; output slope;"
FLOOR = f"{VALUE} output doubled = 2 * x;"


def save_inputs(text: str, path: Path) -> None:
    rng = np.random.default_rng(0)
    arrays = {}
    for name, dims, highest in INPUT.findall(text):
        shape = [int(dim) for dim in dims.split(",")]
        arrays[name] = rng.integers(0, int(highest) + 1, shape) if highest else rng.uniform(0.1, 1, shape)
    np.savez(path, allow_pickle=False, **arrays)


def measure(matrixc: list[str], text: str, folder: Path) -> tuple[float, float]:
    """Return the seconds of the best run, and the scalar operations after optimization."""
    program = folder / "program.mx"
    program.write_text(text)
    executable, *options = matrixc
    options += ["--in", str(folder / "inputs.npz")]
    timings = subprocess.check_output([executable, "bench", program, "--json", *options])
    costs = subprocess.check_output([executable, program, "--cost", *options], text=True)
    operations = re.findall(r"after\D*([\d,]+)", costs)[0]
    return min(json.loads(timings)["run_seconds"]), float(operations.replace(",", ""))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("matrixc", help="the executable to time")
    parser.add_argument("names", nargs="*", help="the programs to time; by default all")
    parser.add_argument("--threads", default="1")
    arguments = parser.parse_args()
    matrixc = [arguments.matrixc, "--threads", arguments.threads]
    print(f"{'program':12}{'value ms':>10}{'both ms':>10}{'time':>7}{'operations':>12}")
    for name in arguments.names or sorted(path.stem for path in PROGRAMS.glob("*.mx")):
        text = (PROGRAMS / f"{name}.mx").read_text()
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            save_inputs(text, folder / "inputs.npz")
            value, value_cost = measure(matrixc, text + VALUE, folder)
            both, both_cost = measure(matrixc, text + BOTH, folder)
            row = f"{name:12}{value * 1e3:10.3f}{both * 1e3:10.3f}"
            row += f"{both / value:7.1f}{both_cost / value_cost:12.1f}"
            if both > GOAL * value:
                row += f"  above {GOAL}; floor {measure(matrixc, text + FLOOR, folder)[0] / value:.1f}"
        print(row, flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
