import numpy as np

LARGE, SMALL, TOLERANCE = {"n": 1800}, {"n": 20}, 1e-15


def inputs(rng, n):
    upper = np.triu(rng.random((n, n)) < 0.3, 1)
    return {"A": (upper | upper.T).astype(np.uint8)}


def as_written(xp, A):
    A = A.astype(xp.float64)
    return {"triangles": xp.trace(A @ A @ A) / 6}


def by_hand(A):
    A = A.astype(np.float32)
    return {"triangles": ((A.T @ A) * A).sum(dtype=np.float64) / 6}


def least(n: int) -> dict[str, object]:
    """One multiply-add of bits for each set of three vertices."""
    return {"arithmetic": "1-bit", "operations": n**3 / 3, "bytes": n * n}
