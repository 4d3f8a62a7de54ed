#!/usr/bin/env python3
"""Time matrixc beside its peers on the same inputs, and check that the answers agree.

A workload is NAME.mx with NAME.py beside it. NAME.py holds sizes (`LARGE`, `SMALL`),
`inputs(rng, **sizes)` and any of these peers, each returning the outputs by name:

  as_written(xp, ...)   the same formula, run by NumPy and by jax.jit
  with_jax(...)         idiomatic JAX, run by jax.jit
  with_numba(...)       explicit loops, run by numba.njit
  with_eigen(lib, ...)  NAME.cpp, built with g++ -O3 -march=native
  by_hand(...)          the formula worked out as calls of BLAS and LAPACK

Each contender runs in its own process; its figure is the best of its warm runs.
Needs the packages in requirements.txt, g++ and Debian's libeigen3-dev.
"""

import argparse
import ctypes
import functools
import importlib
import importlib.util
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

PEERS = {
    "numpy": ["as_written"],
    "jax": ["with_jax", "as_written"],
    "numba": ["with_numba"],
    "eigen": ["with_eigen"],
    "by-hand": ["by_hand"],
}
COMMAND, MODULE = "matrixc", "python"

Arrays = Mapping[str, Any]


class Seconds(NamedTuple):
    compile: float
    run: float


class Lead(NamedTuple):
    """How many times faster matrixc is."""

    over_all: float
    over_systems: float
    compile_over_jax: float


FAILED = Lead(0.0, 0.0, 0.0)


def load(program: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(program.stem, program.with_suffix(".py"))
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def inputs_of(module: ModuleType, size: str) -> Arrays:
    return dict(module.inputs(np.random.default_rng(7), **getattr(module, size)))


def prepare(peer: str, program: Path, module: ModuleType, inputs: Arrays, scratch: Path) -> Callable[[], Any]:
    """Return a call without arguments that computes the outputs."""
    if peer == MODULE:
        compiled = importlib.import_module("matrixlang").load(program)
        return lambda: compiled(**inputs)
    if peer == "numpy":
        return lambda: module.as_written(np, **inputs)
    if peer == "by-hand":
        return lambda: module.by_hand(**inputs)
    if peer == "jax":
        jax = importlib.import_module("jax")
        jax.config.update("jax_enable_x64", True)
        body = getattr(module, "with_jax", None) or functools.partial(module.as_written, jax.numpy)
        static = {k: v for k, v in inputs.items() if isinstance(v, int)}
        traced = {k: jax.numpy.asarray(v) for k, v in inputs.items() if k not in static}
        jitted = jax.jit(functools.partial(body, **static))
        return lambda: jax.block_until_ready(jitted(**traced))
    if peer == "numba":
        parallel = getattr(module, "NUMBA_PARALLEL", False)
        jitted = importlib.import_module("numba").njit(module.with_numba, fastmath=True, parallel=parallel)
        return lambda: dict(zip(module.OUTPUTS, jitted(**inputs), strict=True))
    library = scratch / "peer.so"
    flags = ["-O3", "-march=native", "-DNDEBUG", "-shared", "-fPIC", "-I/usr/include/eigen3"]
    subprocess.run(["g++", *flags, program.with_suffix(".cpp"), "-o", library], check=True)
    lib = ctypes.CDLL(str(library))
    return lambda: module.with_eigen(lib, **inputs)


def run_in_process(peer: str, program: Path, size: str, scratch: Path) -> Seconds:
    module = load(program)
    inputs = inputs_of(module, size)
    if peer in ("jax", "numba", MODULE):
        importlib.import_module("matrixlang" if peer == MODULE else peer)
    start = time.perf_counter()
    call = prepare(peer, program, module, inputs, scratch)
    outputs = call()
    first = time.perf_counter() - start
    runs: list[float] = []
    deadline = time.perf_counter() + 1.0
    while len(runs) < 3 or time.perf_counter() < deadline:
        start = time.perf_counter()
        call()
        runs.append(time.perf_counter() - start)
    np.savez(scratch / f"{peer}.npz", **outputs)
    return Seconds(compile=max(first - min(runs), 0.0), run=min(runs))


def run_command(matrixc: str, program: Path, size: str, scratch: Path) -> Seconds:
    bindings = []
    for name, value in inputs_of(load(program), size).items():
        argument = value
        if isinstance(value, np.ndarray):
            argument = scratch / f"{name}.npy"
            np.save(argument, value)
        bindings += ["--in", f"{name}={argument}"]
    subprocess.run([matrixc, "run", program, *bindings, "--out", scratch / f"{COMMAND}.npz"], check=True)
    report = json.loads(subprocess.check_output([matrixc, "bench", program, *bindings, "--json"]))
    return Seconds(compile=report["compile_seconds"], run=min(report["run_seconds"]))


def measure(peer: str, program: Path, size: str, scratch: Path) -> Seconds:
    # These two variables hold OpenBLAS to an older, slower kernel.
    env = {k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}
    worker = [sys.executable, "-B", __file__, "--worker", peer, str(program), size, str(scratch)]
    return Seconds(*json.loads(subprocess.check_output(worker, env=env).splitlines()[-1]))


def worst_error(got: Arrays, want: Arrays) -> float:
    errors = [
        np.linalg.norm(np.ravel(got[name]) - np.ravel(value)) / (np.linalg.norm(value) or 1.0)
        for name, value in want.items()
    ]
    return float(np.max(errors))


def compare(program: Path, size: str, ours: str | None, matrixc: str) -> Lead:
    """Print one workload's row."""
    module = load(program)
    peers = [peer for peer, names in PEERS.items() if any(hasattr(module, name) for name in names)]
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        times = {peer: measure(peer, program, size, scratch) for peer in peers}
        try:
            if ours == MODULE:
                times[ours] = measure(ours, program, size, scratch)
            elif ours == COMMAND:
                times[ours] = run_command(matrixc, program, size, scratch)
        except (OSError, subprocess.CalledProcessError) as error:
            print(f"{program.stem}: did not run: {error}")
            return FAILED
        want, tolerance = dict(np.load(scratch / f"{peers[0]}.npz")), getattr(module, "TOLERANCE", 1e-8)
        wrong = [c for c in times if not worst_error(np.load(scratch / f"{c}.npz"), want) <= tolerance]
    cells = [
        f"{c} {t.run * 1e3:.3g} ms" + ("" if c in ("numpy", "by-hand") else f" (+{t.compile * 1e3:.0f})")
        for c, t in times.items()
    ]
    lead = FAILED
    if ours and not wrong:
        lead = Lead(
            over_all=min(times[peer].run for peer in peers) / times[ours].run,
            over_systems=min(times[peer].run for peer in peers if peer != "by-hand") / times[ours].run,
            compile_over_jax=times["jax"].compile / max(times[ours].compile, 1e-4),
        )
    verdict = f"  WRONG: {', '.join(wrong)}" if wrong else f"  => {lead.over_all:.2f}x" if ours else ""
    print(f"{program.parent.name}/{program.stem}: {', '.join(cells)}{verdict}", flush=True)
    return lead


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("paths", nargs="+", type=Path, help="workloads (.mx) or folders of them")
    face = parser.add_mutually_exclusive_group()
    face.add_argument("--matrixc", help="time this executable through `matrixc bench`")
    face.add_argument("--python", action="store_true", help="time the installed matrixlang module")
    parser.add_argument("--small", dest="size", action="store_const", const="SMALL", default="LARGE")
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
    worst = min(lead.over_all for lead in leads)
    print(
        f"geometric mean of {len(leads)}: {mean.over_all:.2f}x the fastest peer (worst {worst:.2f}x), "
        f"{mean.over_systems:.2f}x leaving out by-hand; compiles {mean.compile_over_jax:.0f}x faster than JAX"
    )
    met = mean.over_all >= args.mean and worst >= args.floor and mean.compile_over_jax >= args.compile
    return 0 if met and worst > 0 else 1


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    if sys.argv[1:2] == ["--worker"]:
        peer_name, program_path, size_name, scratch_path = sys.argv[2:]
        print(json.dumps(run_in_process(peer_name, Path(program_path), size_name, Path(scratch_path))))
    else:
        sys.exit(main())
