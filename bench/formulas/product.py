LARGE, SMALL = {"m": 1100, "k": 1000, "n": 900}, {"m": 20, "k": 16, "n": 12}


def inputs(rng, m, k, n):
    return {"A": rng.standard_normal((m, k)), "B": rng.standard_normal((k, n))}


def as_written(xp, A, B):
    return {"C": A @ B}


def least(m: int, k: int, n: int) -> dict[str, object]:
    """One multiply-add for each triple of indices."""
    return {"operations": 2 * m * k * n, "bytes": 8 * (m * k + k * n + m * n)}
