import math

import numpy as np
from numba import prange

LARGE, SMALL = {"m": 100_003, "d": 7, "k": 5}, {"m": 29, "d": 2, "k": 3}
OUTPUTS, NUMBA_PARALLEL = ["likelihood", "weight_next", "mu_next", "var_next"], True


def inputs(rng, m, d, k):
    mu = rng.standard_normal((k, d))
    X = mu[rng.integers(0, k, m)] + rng.standard_normal((m, d))
    return {"X": X, "mu": mu, "var": rng.uniform(0.5, 2, (k, d)), "weight": rng.dirichlet(np.full(k, 5.0))}


def as_written(xp, X, mu, var, weight):
    squares = ((X[:, None, :] - mu) ** 2 / var).sum(2)
    joint = xp.log(weight) - 0.5 * (squares + xp.log(2 * np.pi * var).sum(1))
    top = joint.max(1, keepdims=True)
    evidence = top + xp.log(xp.exp(joint - top).sum(1, keepdims=True))
    R = xp.exp(joint - evidence)
    count = R.sum(0)
    mean = R.T @ X / count[:, None]
    spread = R.T @ X**2 / count[:, None] - mean**2
    return dict(zip(OUTPUTS, (evidence.sum(), count / len(X), mean, spread), strict=True))


def with_numba(X, mu, var, weight):
    (m, d), k, parts = X.shape, len(mu), 16
    base, precision = np.log(weight) - 0.5 * np.log(2 * np.pi * var).sum(1), 1 / var
    likelihood, moments = 0.0, np.zeros((parts, k, 2 * d + 1))
    for part in prange(parts):
        share, sums = np.empty(k), moments[part]
        for i in range(part * m // parts, (part + 1) * m // parts):
            top, total = -1e300, 0.0
            for j in range(k):
                squares = 0.0
                for c in range(d):
                    squares += (X[i, c] - mu[j, c]) ** 2 * precision[j, c]
                share[j] = base[j] - 0.5 * squares
                top = max(top, share[j])
            for j in range(k):
                share[j] = math.exp(share[j] - top)
                total += share[j]
            likelihood += top + math.log(total)
            for j in range(k):
                r = share[j] / total
                sums[j, 2 * d] += r
                for c in range(d):
                    sums[j, c] += r * X[i, c]
                    sums[j, d + c] += r * X[i, c] ** 2
    whole, mean, spread = moments.sum(0), np.empty((k, d)), np.empty((k, d))
    for j in range(k):
        for c in range(d):
            mean[j, c] = whole[j, c] / whole[j, 2 * d]
            spread[j, c] = whole[j, d + c] / whole[j, 2 * d] - mean[j, c] ** 2
    return likelihood, whole[:, 2 * d] / m, mean, spread


def least(m: int, d: int, k: int) -> dict[str, object]:
    """For each sample and component, one exp and four operations a coordinate in each half of the step."""
    return {"operations": m * k * (8 * d + 5), "functions": m * (k + 1), "bytes": 8 * m * d}
