from scipy.linalg import blas, lapack

LARGE, SMALL = {"m": 500, "n": 2500}, {"m": 6, "n": 30}


def inputs(rng, m, n):
    return {"H": rng.standard_normal((m, n)), "x": rng.standard_normal(n), "y": rng.standard_normal(m)}


def as_written(xp, H, x, y):
    pseudo = H.T @ xp.linalg.inv(H @ H.T)
    return {"restored": pseudo @ y + (xp.eye(len(x)) - pseudo @ H) @ x}


def by_hand(H, x, y):
    residual = blas.dgemv(-1.0, H.T, x, 1.0, y, trans=1)
    u = lapack.dposv(blas.dsyrk(1.0, H.T, trans=1), residual, overwrite_a=1)[1]
    return {"restored": blas.dgemv(1.0, H.T, u, 1.0, x)}


def least(m: int, n: int) -> dict[str, object]:
    """Half of H H', Cholesky, and two products with a vector."""
    return {"operations": m * m * n + m**3 / 3 + 4 * m * n, "bytes": 8 * m * n}
