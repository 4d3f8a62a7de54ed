import numpy as np
from scipy.linalg import blas, lapack

LARGE, SMALL = {"n": 800, "m": 500}, {"n": 9, "m": 4}


def spd(rng, n):
    root = rng.standard_normal((n, n))
    return root @ root.T / n + np.eye(n)


def inputs(rng, n, m):
    H = rng.standard_normal((m, n)) / n**0.5
    return {
        "P": spd(rng, n),
        "H": H,
        "R": spd(rng, m),
        "x": rng.standard_normal(n),
        "z": rng.standard_normal(m),
    }


def as_written(xp, P, H, R, x, z):
    K = P @ H.T @ xp.linalg.inv(H @ P @ H.T + R)
    return {"x_next": x + K @ (z - H @ x), "P_next": (xp.eye(len(x)) - K @ H) @ P}


def by_hand(P, H, R, x, z):
    PHt = blas.dgemm(1.0, P.T, H.T)
    L = lapack.dpotrf(blas.dgemm(1.0, H.T, PHt, 1.0, R.T, trans_a=1), lower=1, clean=0, overwrite_a=1)[0]
    W = blas.dtrsm(1.0, L, PHt, side=1, lower=1, trans_a=1, overwrite_b=1)
    innovation = blas.dtrsv(L, blas.dgemv(-1.0, H.T, x, 1.0, z, trans=1), lower=1)
    upper = blas.dsyrk(-1.0, W, 1.0, P.T)
    return {"x_next": blas.dgemv(1.0, W, innovation, 1.0, x), "P_next": np.triu(upper) + np.triu(upper, 1).T}


def least(n: int, m: int) -> dict[str, object]:
    """P H', half of H times that, Cholesky, one triangular solve and half of the update."""
    return {"operations": 3 * n * n * m + 2 * m * m * n + m**3 / 3, "bytes": 8 * (2 * n * n + m * n + m * m)}
