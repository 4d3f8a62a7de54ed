import numpy as np
from scipy.linalg import blas, lapack

LARGE, SMALL = {"m": 1500, "n": 300}, {"m": 24, "n": 5}


def inputs(rng, m, n):
    root = rng.standard_normal((m, m))
    return {"S": root @ root.T / m + np.eye(m), "X": rng.standard_normal((m, n)), "y": rng.standard_normal(m)}


def as_written(xp, S, X, y):
    inv = xp.linalg.inv
    return {"b": inv(X.T @ inv(S) @ X) @ X.T @ inv(S) @ y}


def by_hand(S, X, y):
    L = lapack.dpotrf(S.T, lower=1, clean=0)[0]
    Zt = blas.dtrsm(1.0, L, X.T, side=1, lower=1, trans_a=1)
    u = blas.dtrsv(L, y, lower=1)
    return {"b": lapack.dposv(blas.dsyrk(1.0, Zt), blas.dgemv(1.0, Zt, u), overwrite_a=1)[1]}


def least(m: int, n: int) -> dict[str, object]:
    """Cholesky of S, one triangular solve, half a product and a small Cholesky."""
    return {"operations": m**3 / 3 + m * m * n + m * n * n + n**3 / 3, "bytes": 8 * m * (m + n)}
