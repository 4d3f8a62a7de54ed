import numpy as np
from scipy.linalg import blas, lapack

LARGE, SMALL = {"m": 2500, "n": 500}, {"m": 40, "n": 6}


def inputs(rng, m, n):
    return {"X": rng.standard_normal((m, n)), "y": rng.standard_normal(m), "lambda": 0.1}


def as_written(xp, X, y, **given):
    return {"w": xp.linalg.inv(X.T @ X + given["lambda"] * xp.eye(X.shape[1])) @ X.T @ y}


def by_hand(X, y, **given):
    gram = blas.dsyrk(1.0, X.T)
    gram[np.diag_indices_from(gram)] += given["lambda"]
    return {"w": lapack.dposv(gram, blas.dgemv(1.0, X.T, y), overwrite_a=1)[1]}


def least(m: int, n: int) -> dict[str, object]:
    """Half of X'X, X'y and Cholesky."""
    return {"operations": m * n * n + 2 * m * n + n**3 / 3, "bytes": 8 * m * (n + 1)}
