from numba import prange

LARGE, SMALL = {"m": 200_000, "d": 8, "k": 16}, {"m": 30, "d": 3, "k": 4}
OUTPUTS, NUMBA_PARALLEL = ["inertia"], True


def inputs(rng, m, d, k):
    return {"X": rng.standard_normal((m, d)), "C": rng.standard_normal((k, d))}


def as_written(xp, X, C):
    return {"inertia": ((X[:, None, :] - C[None, :, :]) ** 2).sum(2).min(1).sum()}


def with_numba(X, C):
    total = 0.0
    for i in prange(X.shape[0]):
        best = 1e300
        for j in range(C.shape[0]):
            distance = 0.0
            for c in range(X.shape[1]):
                distance += (X[i, c] - C[j, c]) ** 2
            best = min(best, distance)
        total += best
    return (total,)


def least(m: int, d: int, k: int) -> dict[str, object]:
    """A difference and a multiply-add for each point, centre and coordinate."""
    return {"operations": 3 * m * k * d, "bytes": 8 * m * d}
