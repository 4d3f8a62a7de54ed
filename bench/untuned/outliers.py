import ctypes

import numpy as np

LARGE, SMALL = {"m": 150_001, "d": 13}, {"m": 31, "d": 3}


def inputs(rng, m, d):
    mixing = np.eye(d) + 0.2 * rng.standard_normal((d, d))
    return {"X": rng.standard_t(8, (m, d)) @ mixing + 5, "threshold": 2.0 * d}


def as_written(xp, X, threshold):
    centred = X - X.mean(0)
    covariance = centred.T @ centred / (len(X) - 1)
    distance = xp.einsum("ij,ij->i", centred @ xp.linalg.inv(covariance), centred)
    return {"distance": distance, "flagged": (distance > threshold).sum()}


def with_eigen(lib, X, threshold):
    distance = np.empty(len(X))
    lib.run(X.ctypes, *map(ctypes.c_long, X.shape), distance.ctypes)
    return {"distance": distance, "flagged": np.count_nonzero(distance > threshold)}


def least(m: int, d: int) -> dict[str, object]:
    """One pass over X for half a product, and one for a triangular solve and the rows' norms."""
    return {"operations": m * d * (2 * d + 5), "bytes": 8 * m * d, "passes": 2}
