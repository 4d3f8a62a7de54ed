"""Time one workload's contenders, each in its own process, and check that their answers agree.

A workload is NAME.mx with NAME.py beside it. NAME.py holds sizes (`LARGE`, `SMALL`), `inputs(rng, **sizes)`,
`least(**sizes)` for limits.py, and any of these peers, each returning the outputs by name:

  as_written(xp, ...)   the same formula, run by NumPy and by jax.jit
  with_jax(...)         idiomatic JAX, run by jax.jit
  with_numba(...)       explicit loops, run by numba.njit
  with_eigen(lib, ...)  NAME.cpp, built with g++ -O3 -march=native
  by_hand(...)          the formula worked out as calls of BLAS and LAPACK
"""

import ctypes
import functools
import importlib
import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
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
LARGE, SMALL = "LARGE", "SMALL"
SECONDS_OF_RUNS = {LARGE: 1.0, SMALL: 0.2}
TOLERANCE = 1e-8

Arrays = Mapping[str, Any]


class Seconds(NamedTuple):
    compile: float
    run: float


Times = dict[str, Seconds]


class Disagreement(Exception):
    """A contender's answer differs from the first peer's."""


def fastest_peer(times: Times) -> str:
    return min((name for name in times if name in PEERS), key=lambda name: times[name].run)


def lead(times: Times, ours: str) -> float:
    return times[fastest_peer(times)].run / times[ours].run


def compile_lead(times: Times, ours: str) -> float:
    return times["jax"].compile / max(times[ours].compile, 1e-4)


def load(program: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(program.stem, program.with_suffix(".py"))
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def inputs_of(module: ModuleType, size: str) -> Arrays:
    return dict(module.inputs(np.random.default_rng(7), **getattr(module, size)))


@functools.cache
def numba_peer(module: ModuleType) -> Any:
    parallel = getattr(module, "NUMBA_PARALLEL", False)
    return importlib.import_module("numba").njit(module.with_numba, fastmath=True, parallel=parallel)


@functools.cache
def eigen_peer(program: Path, scratch: Path) -> ctypes.CDLL:
    library = scratch / "peer.so"
    flags = ["-O3", "-march=native", "-DNDEBUG", "-shared", "-fPIC", "-I/usr/include/eigen3"]
    subprocess.run(["g++", *flags, program.with_suffix(".cpp"), "-o", library], check=True)
    return ctypes.CDLL(str(library))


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
        jitted = numba_peer(module)
        return lambda: dict(zip(module.OUTPUTS, jitted(**inputs), strict=True))
    library = eigen_peer(program, scratch)
    return lambda: module.with_eigen(library, **inputs)


def best_time(call: Callable[[], object], seconds: float) -> float:
    """The shortest of the calls that fit in `seconds`, and of at least three."""
    runs: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(runs) < 3 or time.perf_counter() < deadline:
        start = time.perf_counter()
        call()
        runs.append(time.perf_counter() - start)
    return min(runs)


def answers_of(contender: str, size: str, scratch: Path) -> Path:
    return scratch / f"{contender}-{size}.npz"


def run_in_process(peer: str, program: Path, module: ModuleType, size: str, scratch: Path) -> Seconds:
    inputs = inputs_of(module, size)
    if peer in ("jax", "numba", MODULE):
        importlib.import_module("matrixlang" if peer == MODULE else peer)
    start = time.perf_counter()
    call = prepare(peer, program, module, inputs, scratch)
    outputs = call()
    first = time.perf_counter() - start
    best = best_time(call, SECONDS_OF_RUNS[size])
    np.savez(answers_of(peer, size, scratch), **outputs)
    return Seconds(compile=max(first - best, 0.0), run=best)


def bench(matrixc: str, *arguments: str | Path) -> Seconds:
    report = json.loads(subprocess.check_output([matrixc, "bench", *arguments, "--json"]))
    return Seconds(compile=report["compile_seconds"], run=min(report["run_seconds"]))


def run_command(matrixc: str, program: Path, size: str, scratch: Path) -> Seconds:
    bindings = []
    for name, value in inputs_of(load(program), size).items():
        argument = value
        if isinstance(value, np.ndarray):
            argument = scratch / f"{name}.npy"
            np.save(argument, value)
        bindings += ["--in", f"{name}={argument}"]
    answers = answers_of(COMMAND, size, scratch)
    subprocess.run([matrixc, "run", program, *bindings, "--out", answers], check=True)
    return bench(matrixc, program, *bindings)


def run_worker(peer: str, program: Path, sizes: Sequence[str], scratch: Path) -> list[Seconds]:
    # These two variables hold OpenBLAS to an older, slower kernel.
    env = {k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}
    worker = [sys.executable, "-B", __file__, peer, str(program), str(scratch), *sizes]
    return [Seconds(*pair) for pair in json.loads(subprocess.check_output(worker, env=env).splitlines()[-1])]


def worst_error(got: Arrays, want: Arrays) -> float:
    errors = [
        np.linalg.norm(np.ravel(got[name]) - np.ravel(value)) / (np.linalg.norm(value) or 1.0)
        for name, value in want.items()
    ]
    return float(np.max(errors))


def race(program: Path, sizes: Sequence[str], ours: Sequence[str], matrixc: str) -> dict[str, Times]:
    """For each size, the times of the workload's peers and of our interfaces."""
    module = load(program)
    peers = [peer for peer, names in PEERS.items() if any(hasattr(module, name) for name in names)]
    tolerance = getattr(module, "TOLERANCE", TOLERANCE)
    times: dict[str, Times] = {size: {} for size in sizes}
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for contender in [*peers, *ours]:
            if contender == COMMAND:
                measured = [run_command(matrixc, program, size, scratch) for size in sizes]
            else:
                measured = run_worker(contender, program, sizes, scratch)
            for size, seconds in zip(sizes, measured, strict=True):
                times[size][contender] = seconds
                got, want = (np.load(answers_of(name, size, scratch)) for name in (contender, peers[0]))
                if not (error := worst_error(got, want)) <= tolerance:
                    raise Disagreement(f"{contender} differs from {peers[0]} by {error:.1e} on {size} inputs")
    return times


def describe(times: Times) -> str:
    return ", ".join(
        f"{name} {run * 1e3:.3g} ms" + ("" if name in ("numpy", "by-hand") else f" (+{compiling * 1e3:.0f})")
        for name, (compiling, run) in times.items()
    )


def work(peer: str, program: str, scratch: str, *sizes: str) -> None:
    module = load(Path(program))
    print(json.dumps([run_in_process(peer, Path(program), module, size, Path(scratch)) for size in sizes]))


if __name__ == "__main__":
    work(*sys.argv[1:])
