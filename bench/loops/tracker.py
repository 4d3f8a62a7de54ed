import ctypes

import numpy as np

LARGE, SMALL = {"steps": 50_000}, {"steps": 20}


def inputs(rng, steps):
    return {"Z": np.cumsum(rng.standard_normal((steps, 3)), axis=0), "dt": 0.1}


def with_jax(Z, dt):
    from jax import lax
    from jax import numpy as jnp

    F, H = jnp.eye(6) + dt * jnp.eye(6, k=3), jnp.eye(3, 6)

    def step(state, z):
        x, P = F @ state[0], F @ state[1] @ F.T + 0.01 * jnp.eye(6)
        K = P @ H.T @ jnp.linalg.inv(H @ P @ H.T + 0.25 * jnp.eye(3))
        return (x + K @ (z - H @ x), (jnp.eye(6) - K @ H) @ P), None

    (x, P), _ = lax.scan(step, (jnp.zeros(6), jnp.eye(6)), Z)
    return {"x": x, "P": P}


def with_eigen(lib, Z, dt):
    x, P = np.empty(6), np.empty((6, 6), order="F")
    lib.run(Z.ctypes, ctypes.c_long(len(Z)), ctypes.c_double(dt), x.ctypes, P.ctypes)
    return {"x": x, "P": P}


def least(steps: int) -> dict[str, object]:
    """P is three 2x2 blocks, each a chain of four multiply-adds and a division, which takes three more."""
    return {"operations": 66 * steps, "cores": 1, "chain": 7 * steps, "bytes": 24 * steps}
