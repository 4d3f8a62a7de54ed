import ctypes
import math

import numpy as np
from numba import prange

LARGE, SMALL = {"poses": 50_021, "joints": 7}, {"poses": 5, "joints": 7}
OUTPUTS, NUMBA_PARALLEL = ["position"], True


def inputs(rng, poses, joints):
    links = {name: rng.uniform(-1, 1, joints) for name in ("length", "twist", "offset")}
    return {"angles": rng.uniform(-np.pi, np.pi, (poses, joints))} | links


def as_written(xp, angles, length, twist, offset):
    T, zero = xp.eye(4), xp.zeros(len(angles))
    for theta, a, alpha, d in zip(angles.T, length, twist, offset, strict=True):
        c, s, ca, sa = xp.cos(theta), xp.sin(theta), xp.cos(alpha), xp.sin(alpha)
        top = [c, -s * ca, s * sa, a * c, s, c * ca, -c * sa, a * s]
        bottom = [zero + entry for entry in (0, sa, ca, d, 0, 0, 0, 1)]
        T = T @ xp.stack(top + bottom, 1).reshape(-1, 4, 4)
    return {"position": T[:, :3, 3]}


def with_numba(angles, length, twist, offset):
    position, ca, sa = np.empty((len(angles), 3)), np.cos(twist), np.sin(twist)
    for p in prange(len(angles)):
        # Carrying the tool's point back to the base needs no matrices, which Numba would allocate.
        x = y = z = 0.0
        for j in range(len(length) - 1, -1, -1):
            c, s = math.cos(angles[p, j]), math.sin(angles[p, j])
            x, y, z = x + length[j], ca[j] * y - sa[j] * z, sa[j] * y + ca[j] * z + offset[j]
            x, y = c * x - s * y, s * x + c * y
        position[p, 0], position[p, 1], position[p, 2] = x, y, z
    return (position,)


def with_eigen(lib, angles, length, twist, offset):
    position = np.empty((len(angles), 3))
    sizes = map(ctypes.c_long, angles.shape)
    lib.run(angles.ctypes, *sizes, length.ctypes, twist.ctypes, offset.ctypes, position.ctypes)
    return {"position": position}


def least(poses: int, joints: int) -> dict[str, object]:
    """A sine, a cosine and two plane rotations with offsets carry the tool's point through a joint."""
    return {
        "operations": 14 * poses * joints,
        "functions": 2 * poses * joints,
        "bytes": 8 * poses * (joints + 3),
    }
