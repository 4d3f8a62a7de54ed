import numpy as np
from numba import prange

LARGE, SMALL, TOLERANCE = {"r": 1201, "c": 1603}, {"r": 13, "c": 17}, 1e-5
OUTPUTS, NUMBA_PARALLEL = ["response"], True


def inputs(rng, r, c):
    return {"image": rng.random((r, c), np.float32)}


def as_written(xp, image):
    def window(A):
        rows = A[:-2] + A[1:-1] + A[2:]
        return rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:]

    across, down = image[:, 2:] - image[:, :-2], image[2:] - image[:-2]
    gx, gy = across[:-2] + 2 * across[1:-1] + across[2:], down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]
    xx, yy, xy = window(gx * gx), window(gy * gy), window(gx * gy)
    return {"response": xx * yy - xy**2 - 0.04 * (xx + yy) ** 2}


def with_numba(image):
    (r, c), two = image.shape, np.float32(2)
    gx, gy = np.empty((r - 2, c - 2), np.float32), np.empty((r - 2, c - 2), np.float32)
    for i in prange(r - 2):
        up, mid, low = image[i], image[i + 1], image[i + 2]
        for j in range(c - 2):
            gx[i, j] = up[j + 2] - up[j] + two * (mid[j + 2] - mid[j]) + low[j + 2] - low[j]
            gy[i, j] = low[j] - up[j] + two * (low[j + 1] - up[j + 1]) + low[j + 2] - up[j + 2]
    response = np.empty((r - 4, c - 4), np.float32)
    for i in prange(r - 4):
        near_x, near_y = gx[i : i + 3], gy[i : i + 3]
        for j in range(c - 4):
            xx = yy = xy = np.float32(0)
            for a in range(3):
                for b in range(3):
                    x, y = near_x[a, j + b], near_y[a, j + b]
                    xx, yy, xy = xx + x * x, yy + y * y, xy + x * y
            response[i, j] = xx * yy - xy * xy - np.float32(0.04) * (xx + yy) * (xx + yy)
    return (response,)


def least(r: int, c: int) -> dict[str, object]:
    """With separable filters, a pixel takes 8 operations for gradients, 15 for windows and 7 to respond."""
    return {"arithmetic": "f32", "operations": 30 * r * c, "bytes": 8 * r * c}
