LARGE, SMALL = {"m": 4000, "n": 1000}, {"m": 8, "n": 10}


def inputs(rng, m, n):
    return {"L": 3 * rng.standard_normal((m, n))}


def as_written(xp, L):
    top = L.max(1, keepdims=True)
    log_p = L - (top + xp.log(xp.exp(L - top).sum(1, keepdims=True)))
    return {"entropy": -(xp.exp(log_p) * log_p).sum(1)}
