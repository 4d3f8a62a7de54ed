"""Fit a ridge regression over the row blocks of a Dask array, on a cluster of local processes.

Each block is reduced to the triangular factor of its QR factorization, and so are pairs of those.
Only small triangles travel, and the fit is as accurate as a QR factorization of the whole matrix.
"""

from typing import Any

import dask
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import matrixlang

STEPS = matrixlang.compile("""
    fn triangle(A) = qr(A)[1];

    fn of_block(matrix X[m, n], vector y[m]) = triangle(hcat(X, y));
    fn merge(matrix A[a, n], matrix B[b, n]) = triangle(vcat(A, B));

    // The last column of R belongs to y.
    fn weights(matrix R[k, c], const n, scalar lambda) {
        let A = vcat(R[:, 0..n], sqrt(lambda) * identity(n));
        return lstsq(A, vcat(R[:, n], zeros(n)));
    }
""")


def fit(X: Any, y: Any, penalty: float) -> Any:
    """The weights, as a delayed value. Dask pickles the functions, and each worker compiles them once."""
    X = X.rechunk({1: -1})
    blocks = zip(X.to_delayed().ravel(), y.rechunk(X.chunks[:1]).to_delayed(), strict=True)
    triangles = [dask.delayed(STEPS.of_block)(*block) for block in blocks]
    while len(triangles) > 1:
        first, second, *triangles = triangles
        triangles.append(dask.delayed(STEPS.merge)(first, second))
    return dask.delayed(STEPS.weights)(triangles[0], X.shape[1], penalty)


def main() -> None:
    rng = da.random.default_rng(0)
    X = rng.standard_normal((100_003, 6), chunks=(10_000, 6))
    y = X @ np.arange(6.0) + rng.standard_normal(len(X), chunks=10_000)
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster),
    ):
        spread = fit(X, y, 0.1).compute()
    X, y = dask.compute(X, y)
    alone = np.linalg.solve(X.T @ X + 0.1 * np.eye(6), X.T @ y)
    np.testing.assert_allclose(spread, alone, rtol=0, atol=1e-11)
    print(f"w = {spread.round(2)}, as on one machine")


if __name__ == "__main__":
    main()
