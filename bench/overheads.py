#!/usr/bin/env python3
"""Time what the array workloads hide: function calls, beside Rust's, and a whole short process."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).parent


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def best_wall_time(*command: str | Path) -> float:
    times = []
    for _ in range(200):
        start = time.perf_counter()
        output_of(*command)
        times.append(time.perf_counter() - start)
    return min(times)


def compare_recursion(matrixc: str) -> bool:
    """Print the row for fib.bagl; return whether the two answers agree."""
    program = HERE / "recursion" / "fib.bagl"
    with tempfile.TemporaryDirectory() as folder:
        peer = Path(folder) / "fib"
        subprocess.run(["rustc", "-O", program.with_suffix(".rs"), "-o", peer], check=True)
        value, seconds = output_of(peer).split()
    ours = min(json.loads(output_of(matrixc, "bench", program, "--json"))["run_seconds"])
    agrees = output_of(matrixc, "run", program).strip() == value
    verdict = f"=> {ours / float(seconds):.2f} times Rust's time" if agrees else "WRONG"
    print(f"recursion/fib: rustc {float(seconds) * 1e3:.3g} ms, matrixc {ours * 1e3:.3g} ms  {verdict}")
    return agrees


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("matrixc", help="the executable to time")
    matrixc = parser.parse_args().matrixc
    agrees = compare_recursion(matrixc)
    idle, working = best_wall_time(matrixc, "--version"), best_wall_time(matrixc, "run", HERE / "startup.mx")
    print(f"startup: --version {idle * 1e3:.2f} ms, a ten-line program {working * 1e3:.2f} ms")
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main())
