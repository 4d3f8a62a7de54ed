import numpy as np
from scipy.linalg import blas, lapack

LARGE, SMALL = {"m": 4000, "n": 200}, {"m": 50, "n": 4}


def inputs(rng, m, n):
    return {"X": rng.standard_normal((m, n))}


def as_written(xp, X):
    return {"h": xp.diag(X @ xp.linalg.inv(X.T @ X) @ X.T)}


def by_hand(X):
    L = lapack.dpotrf(blas.dsyrk(1.0, X.T, lower=1), lower=1, overwrite_a=1)[0]
    Z = blas.dtrsm(1.0, L, X.T, lower=1)
    return {"h": np.einsum("ij,ij->j", Z, Z)}


def least(m: int, n: int) -> dict[str, object]:
    """Half of X'X, Cholesky, one triangular solve and the rows' norms."""
    return {"operations": 2 * m * n * n + n**3 / 3 + 2 * m * n, "bytes": 8 * m * (n + 1)}
