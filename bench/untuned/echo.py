import ctypes

import numpy as np

LARGE, SMALL = {"n": 200_003, "taps": 93}, {"n": 61, "taps": 5}
OUTPUTS = ["w", "residual"]


def inputs(rng, n, taps):
    far, room = rng.standard_normal(n), rng.standard_normal(taps) * 0.95 ** np.arange(taps)
    return {"far": far, "heard": np.convolve(far, room)[:n] + 0.1 * rng.standard_normal(n), "taps": taps}


def with_jax(far, heard, taps):
    from jax import lax
    from jax import numpy as jnp

    def step(w, t):
        u = lax.dynamic_slice(far, (t,), (taps,))
        e = heard[t + taps - 1] - w @ u
        return w + 0.1 * e / (1e-6 + u @ u) * u, e

    w, residual = lax.scan(step, jnp.zeros(taps), jnp.arange(len(far) - taps + 1))
    return {"w": w, "residual": residual}


def with_numba(far, heard, taps):
    w, residual = np.zeros(taps), np.empty(len(far) - taps + 1)
    for t in range(len(residual)):
        u, estimate, power = far[t : t + taps], 0.0, 1e-6
        for k in range(taps):
            estimate += w[k] * u[k]
            power += u[k] * u[k]
        residual[t] = heard[t + taps - 1] - estimate
        gain = 0.1 * residual[t] / power
        for k in range(taps):
            w[k] += gain * u[k]
    return w, residual


def with_eigen(lib, far, heard, taps):
    w, residual = np.zeros(taps), np.empty(len(far) - taps + 1)
    lib.run(far.ctypes, heard.ctypes, ctypes.c_long(len(far)), ctypes.c_long(taps), w.ctypes, residual.ctypes)
    return {"w": w, "residual": residual}


def least(n: int, taps: int) -> dict[str, object]:
    """Each sample waits for three multiply-adds and a tree of sums, whose levels take half as long."""
    return {"operations": 4 * n * taps, "cores": 1, "chain": n * (3 + taps.bit_length() / 2), "bytes": 24 * n}
