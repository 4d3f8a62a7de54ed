#!/usr/bin/env python3
"""Time what the array workloads hide: function calls, a whole short process, and compiling long programs."""

import subprocess
import sys
import tempfile
from pathlib import Path

from contenders import Disagreement, bench, best_time
from markdown import milliseconds, table, times

HERE = Path(__file__).parent


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def beside_rust(matrixc: str, title: str, name: str, scratch: Path) -> list[str]:
    program = HERE / "recursion" / name
    source, peer = program.with_suffix(".rs"), scratch / program.stem
    subprocess.run(["rustc", "-O", source, "-o", peer], check=True)
    value, seconds = output_of(peer).split()
    if output_of(matrixc, "run", program).strip() != value:
        raise Disagreement(f"{name} differs from {source.name}")
    ours, theirs = bench(matrixc, program).run, float(seconds)
    beside = f"`rustc -O`: {milliseconds(theirs)}; ours takes {times(ours / theirs)} as long"
    return [title, milliseconds(ours), beside]


def startup(matrixc: str) -> list[str]:
    idle = best_time(lambda: output_of(matrixc, "--version"), 0.5)
    working = best_time(lambda: output_of(matrixc, "run", HERE / "startup.mx"), 0.5)
    return [
        "The whole process of a ten-line program",
        milliseconds(working),
        f"`--version`: {milliseconds(idle)}",
    ]


def compile_time(matrixc: str, lines: int, scratch: Path) -> float:
    """Each line needs the one before, and the first an input, so that none is folded or dropped."""
    steps = ["v = tanh(A * v) .+ {};", "s += sum(v .* v) / ({} + s * s);", "v -= {} * s / (1 + s * s) * v;"]
    body = [steps[line % len(steps)].format(1 / (line + 2)) for line in range(lines - 2)]
    first = "input matrix A[3, 3] = {{1, 0, 2}, {0, 3, 1}, {2, 1, 0}}; vector v = A[0, :]; scalar s;"
    program = scratch / "long.mx"
    program.write_text("\n".join([first, *body, "output v; output s;"]))
    return bench(matrixc, program).compile


def compiling(matrixc: str, scratch: Path) -> list[str]:
    short, long = (compile_time(matrixc, lines, scratch) for lines in (500, 5000))
    return [
        "Compiling 5,000 lines of small matrix arithmetic",
        milliseconds(long),
        f"500 lines: {milliseconds(short)}",
    ]


def report(matrixc: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        rows = [
            beside_rust(matrixc, "Doubly recursive Fibonacci of 29", "fib.bagl", Path(folder)),
            beside_rust(matrixc, "16,384 sieves of primes in RRVM assembly", "sieve.rr", Path(folder)),
            startup(matrixc),
            compiling(matrixc, Path(folder)),
        ]
    return table(["What", "ms", "Beside"], rows)


if __name__ == "__main__":
    print(report(sys.argv[1]))
