import numpy as np

LARGE, SMALL, TOLERANCE = {"m": 10_000, "n": 784}, {"m": 40, "n": 16}, 0.0
GPU = {"m": 60_000, "n": 4096}


def inputs(rng, m, n):
    return {"X": rng.integers(0, 256, (m, n), dtype=np.uint8)}


def as_written(xp, X):
    X = X.astype(xp.float64)
    return {"G": X.T @ X}
