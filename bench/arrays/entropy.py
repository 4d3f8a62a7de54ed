LARGE, SMALL = {"m": 4000, "n": 1000}, {"m": 8, "n": 10}


def inputs(rng, m, n):
    return {"L": 3 * rng.standard_normal((m, n))}


def as_written(xp, L):
    top = L.max(1, keepdims=True)
    log_p = L - (top + xp.log(xp.exp(L - top).sum(1, keepdims=True)))
    return {"entropy": -(xp.exp(log_p) * log_p).sum(1)}


def least(m: int, n: int) -> dict[str, object]:
    """For each element a maximum, a difference, one exp, a sum and a multiply-add."""
    return {"operations": 5 * m * n, "functions": m * n, "bytes": 8 * m * (n + 1)}
