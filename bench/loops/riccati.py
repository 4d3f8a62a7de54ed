import ctypes

import numpy as np

LARGE, SMALL = {"horizon": 10_000}, {"horizon": 10}


def inputs(rng, horizon):
    A = 0.9 * np.linalg.qr(rng.standard_normal((12, 12)))[0]
    return {"A": np.ascontiguousarray(A), "B": rng.standard_normal((12, 4)), "horizon": horizon}


def with_jax(A, B, horizon):
    from jax import lax
    from jax import numpy as jnp

    def step(_, state):
        P = state[1]
        K = jnp.linalg.inv(0.5 * jnp.eye(4) + B.T @ P @ B) @ B.T @ P @ A
        return K, jnp.eye(12) + A.T @ P @ A - A.T @ P @ B @ K

    K, P = lax.fori_loop(0, horizon, step, (jnp.zeros((4, 12)), jnp.eye(12)))
    return {"K": K, "P": P}


def with_eigen(lib, A, B, horizon):
    K, P = np.empty((4, 12), order="F"), np.empty((12, 12), order="F")
    lib.run(A.ctypes, B.ctypes, ctypes.c_long(horizon), K.ctypes, P.ctypes)
    return {"K": K, "P": P}


def least(horizon: int) -> dict[str, object]:
    """Each step needs P A, P B, B'PA, halves of B'PB, A'PA and the update, and one triangular solve."""
    return {"operations": (3 * 12**3 + 5 * 12 * 12 * 4 + 2 * 12 * 4 * 4) * horizon, "cores": 1, "bytes": 3072}
