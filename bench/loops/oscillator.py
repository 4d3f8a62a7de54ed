import ctypes

import numpy as np

LARGE, SMALL = {"steps": 500_000}, {"steps": 30}


def inputs(rng, steps):
    return {"start": np.array([2.0, 0.1]), "mu": 1.5, "steps": steps}


def with_jax(start, mu, steps):
    from jax import lax
    from jax import numpy as jnp

    def slope(s):
        return jnp.array([s[1], mu * (1 - s[0] ** 2) * s[1] - s[0]])

    def step(_, s, h=0.001):
        k1 = slope(s)
        k2 = slope(s + h / 2 * k1)
        k3 = slope(s + h / 2 * k2)
        k4 = slope(s + h * k3)
        return s + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)

    return {"s": lax.fori_loop(0, steps, step, start)}


def with_eigen(lib, start, mu, steps):
    s = start.copy()
    lib.run(s.ctypes, ctypes.c_double(mu), ctypes.c_long(steps))
    return {"s": s}


def least(steps: int) -> dict[str, object]:
    """In each of four stages, x and y wait for one another through five multiply-adds every two stages."""
    return {"operations": 50 * steps, "cores": 1, "chain": 10 * steps, "bytes": 32}
