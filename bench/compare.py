#!/usr/bin/env python3
"""Time chosen workloads beside their peers, and print every contender's time. It changes no page.

contenders.py describes a workload's files. Needs the packages in requirements.txt, g++ and Eigen.
"""

import argparse
import math
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from contenders import COMMAND, LARGE, MODULE, SMALL, Disagreement, compile_lead, describe, lead, race


class Lead(NamedTuple):
    """How many times faster matrixc is."""

    over_all: float
    over_systems: float
    compile_over_jax: float


FAILED = Lead(0.0, 0.0, 0.0)


def compare(program: Path, size: str, ours: str | None, matrixc: str) -> Lead:
    """Print one workload's row."""
    name = f"{program.parent.name}/{program.stem}"
    try:
        times = race(program, [size], [ours] if ours else [], matrixc)[size]
    except (OSError, subprocess.CalledProcessError, Disagreement) as error:
        print(f"{name}: FAILED: {error}")
        return FAILED
    print(f"{name}: {describe(times)}" + (f"  => {lead(times, ours):.2f}x" if ours else ""), flush=True)
    if not ours:
        return FAILED
    systems = {contender: seconds for contender, seconds in times.items() if contender != "by-hand"}
    return Lead(lead(times, ours), lead(systems, ours), compile_lead(times, ours))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("paths", nargs="+", type=Path, help="workloads (.mx) or folders of them")
    face = parser.add_mutually_exclusive_group()
    face.add_argument("--matrixc", help="time this executable through `matrixc bench`")
    face.add_argument("--python", action="store_true", help="time the installed matrixlang module")
    parser.add_argument("--small", dest="size", action="store_const", const=SMALL, default=LARGE)
    parser.add_argument("--mean", type=float, default=0.0, help="fail below this geometric mean")
    parser.add_argument("--floor", type=float, default=0.0, help="fail if a workload is below this")
    parser.add_argument("--compile", type=float, default=0.0, help="fail below this lead in compile time")
    args = parser.parse_args()
    programs = [p for path in args.paths for p in (sorted(path.rglob("*.mx")) if path.is_dir() else [path])]
    print("best warm run (+ compile, ms) => speed-up over the fastest peer")
    ours = MODULE if args.python else COMMAND if args.matrixc else None
    leads = [compare(program, args.size, ours, args.matrixc) for program in programs]
    if not ours:
        return 0
    mean = Lead(*(math.prod(column) ** (1 / len(leads)) for column in zip(*leads, strict=True)))
    worst = min(row.over_all for row in leads)
    print(
        f"geometric mean of {len(leads)}: {mean.over_all:.2f}x the fastest peer (worst {worst:.2f}x), "
        f"{mean.over_systems:.2f}x leaving out by-hand; compiles {mean.compile_over_jax:.0f}x faster than JAX"
    )
    met = mean.over_all >= args.mean and worst >= args.floor and mean.compile_over_jax >= args.compile
    return 0 if met and worst > 0 else 1


if __name__ == "__main__":
    sys.exit(main())
