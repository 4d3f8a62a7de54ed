"""The least time in which this machine could run a workload."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

# What exp, log, sin, tanh or erf costs at full precision: a reduction of the range, and a polynomial.
OPERATIONS_IN_FUNCTION = {"f64": 28, "f32": 16}


@dataclass
class Work:
    """What a workload's `least` returns."""

    operations: float  # A multiply-add is two; a division or a square root is one.
    bytes: int  # The data that must be read or written.
    arithmetic: str = "f64"
    functions: int = 0
    passes: int = 1  # How often the bytes must be moved.
    cores: int | None = None  # How many a recurrence can use.
    chain: float = 0  # Multiply-adds of which each waits for the last.


class Limit(NamedTuple):
    seconds: float
    cause: str


class Probe:
    """The machine's peak rates, as probe.c measures them."""

    def __init__(self, scratch: Path) -> None:
        self.executable = scratch / "probe"
        flags = ["-O2", "-march=native", "-fopenmp"]
        subprocess.run(
            ["gcc", *flags, Path(__file__).with_name("probe.c"), "-o", self.executable], check=True
        )
        self.peaks = json.loads(subprocess.check_output([self.executable]))

    def bandwidth(self, size: int) -> float:
        return float(subprocess.check_output([self.executable, str(size)]))

    def limit(self, work: Work) -> Limit:
        operations = work.operations
        if work.functions:
            operations += work.functions * OPERATIONS_IN_FUNCTION[work.arithmetic]
        share = work.cores / self.peaks["cores"] if work.cores else 1
        return max(
            Limit(
                operations / (share * self.peaks["rates"][work.arithmetic]),
                work.arithmetic + (", one core" if work.cores == 1 else ""),
            ),
            Limit(work.passes * work.bytes / (share * self.bandwidth(work.bytes)), "memory"),
            Limit(work.chain * self.peaks["latency"], "latency"),
        )
