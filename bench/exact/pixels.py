import numpy as np

LARGE, SMALL, TOLERANCE = {"m": 10_000, "n": 784}, {"m": 40, "n": 16}, 0.0
GPU = {"m": 60_000, "n": 4096}


def inputs(rng, m, n):
    return {"X": rng.integers(0, 256, (m, n), dtype=np.uint8)}


def as_written(xp, X):
    X = X.astype(xp.float64)
    return {"G": X.T @ X}


def least(m: int, n: int) -> dict[str, object]:
    """Half a product of bytes."""
    return {"arithmetic": "8-bit", "operations": m * n * n, "bytes": m * n + 8 * n * n}
