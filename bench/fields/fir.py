import numpy as np
from numba import prange

LARGE, SMALL, TOLERANCE = {"n": 2_000_003, "taps": 63}, {"n": 101, "taps": 7}, 1e-5
OUTPUTS, NUMBA_PARALLEL = ["y"], True


def inputs(rng, n, taps):
    h = np.sinc(np.linspace(-4, 4, taps)) * np.hamming(taps)
    return {"x": rng.standard_normal(n, np.float32), "h": (h / h.sum()).astype(np.float32)}


def as_written(xp, x, h):
    return {"y": xp.correlate(x, h, "valid")}


def with_numba(x, h):
    y = np.zeros(len(x) - len(h) + 1, np.float32)
    for block in prange((len(y) + 1023) // 1024):
        part = y[block * 1024 : (block + 1) * 1024]
        for k in range(len(h)):
            tap, samples = h[k], x[block * 1024 + k :]
            for i in range(len(part)):
                part[i] += tap * samples[i]
    return (y,)


def least(n: int, taps: int) -> dict[str, object]:
    """A multiply-add for each sample and tap."""
    return {"arithmetic": "f32", "operations": 2 * n * taps, "bytes": 8 * n}
