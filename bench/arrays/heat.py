from numba import prange

LARGE, SMALL = {"r": 500, "c": 520, "steps": 200}, {"r": 9, "c": 11, "steps": 5}
OUTPUTS, NUMBA_PARALLEL = ["U"], True


def inputs(rng, r, c, steps):
    return {"start": rng.random((r, c)), "steps": steps}


def with_jax(start, steps):
    from jax import lax

    def step(_, U):
        return U.at[1:-1, 1:-1].set(0.25 * (U[:-2, 1:-1] + U[2:, 1:-1] + U[1:-1, :-2] + U[1:-1, 2:]))

    return {"U": lax.fori_loop(0, steps, step, start)}


def with_numba(start, steps):
    U, V = start.copy(), start.copy()
    for _ in range(steps):
        for i in prange(1, U.shape[0] - 1):
            for j in range(1, U.shape[1] - 1):
                V[i, j] = 0.25 * (U[i - 1, j] + U[i + 1, j] + U[i, j - 1] + U[i, j + 1])
        U, V = V, U
    return (U,)


def least(r: int, c: int, steps: int) -> dict[str, object]:
    """Three sums and a product for each inner point and step; tiles in time could read the grid once."""
    return {"operations": 4 * (r - 2) * (c - 2) * steps, "bytes": 16 * r * c}
