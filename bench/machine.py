"""Describe the hardware and the peers' versions."""

import os
import platform
import re
import subprocess
from importlib.metadata import version
from pathlib import Path

from limits import Probe
from markdown import figure, table

PACKAGES = {"NumPy": "numpy", "SciPy": "scipy", "JAX": "jax", "Numba": "numba"}
VECTORS = {"avx512f": "AVX-512", "avx2": "AVX2", "asimd": "NEON"}


def describe() -> str:
    listing = subprocess.check_output(["lscpu"], text=True, env=os.environ | {"LC_ALL": "C"})
    cpu = dict(re.findall(r"^\s*(.+?):\s+(.*)$", listing, re.MULTILINE))
    vectors = next(
        (name for flag, name in VECTORS.items() if flag in cpu["Flags"].split()), "128-bit vectors"
    )
    family = f" (family {cpu['CPU family']})" if "CPU family" in cpu else ""
    virtual = " virtual" if "Hypervisor vendor" in cpu else ""
    caches = [f"{cpu[key].split(' (')[0]} of {key}" for key in ("L2 cache", "L3 cache") if key in cpu]
    macros = Path("/usr/include/eigen3/Eigen/src/Core/util/Macros.h").read_text()
    tools = [
        f"Python {platform.python_version()}",
        *(f"{name} {version(package)}" for name, package in PACKAGES.items()),
        "Eigen " + ".".join(re.findall(r"#define EIGEN_(?:WORLD|MAJOR|MINOR)_VERSION (\d+)", macros)),
        "GCC " + subprocess.check_output(["g++", "-dumpfullversion"], text=True).strip(),
    ]
    hardware = [f"{cpu['Model name']}{family}", f"{cpu['CPU(s)']}{virtual} cores", vectors, *caches]
    return f"{', '.join(hardware)}; {platform.system()}.\n{', '.join(tools)}."


def peaks(probe: Probe) -> str:
    rows = [
        [f"Arithmetic in {kind}", f"{figure(rate / 1e9)} billion operations a second"]
        for kind, rate in probe.peaks["rates"].items()
    ]
    for size in (1, 16, 256):
        rows.append(
            [
                f"Reading {size} MB again and again",
                f"{figure(probe.bandwidth(size * 10**6) / 1e9)} GB a second",
            ]
        )
    rows.append(["A multiply-add that waits for the last", f"{figure(probe.peaks['latency'] * 1e9)} ns"])
    return table(["On all cores", "At best"], rows)
