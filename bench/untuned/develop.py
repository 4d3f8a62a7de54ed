import numpy as np
from numba import prange

LARGE, SMALL, TOLERANCE = {"pixels": 751 * 1001}, {"pixels": 7 * 9}, 1e-5
OUTPUTS, NUMBA_PARALLEL = ["srgb"], True
LUMA = np.array([0.2126, 0.7152, 0.0722], np.float32)


def inputs(rng, pixels):
    colour = np.array([[1.6, -0.4, -0.2], [-0.2, 1.4, -0.2], [0.0, -0.5, 1.5]], np.float32)
    return {"raw": rng.gamma(4, 0.1, (pixels, 3)).astype(np.float32), "colour": colour}


def as_written(xp, raw, colour):
    linear = raw @ colour.T
    toned = xp.clip(linear / (1 + linear @ LUMA)[:, None], 0, 1)
    return {"srgb": xp.where(toned <= 0.0031308, 12.92 * toned, 1.055 * toned ** (1 / 2.4) - 0.055)}


def with_numba(raw, colour):
    srgb, f32, brightness = np.empty_like(raw), np.float32, LUMA @ colour
    for i in prange(len(raw)):
        r, g, b = raw[i, 0], raw[i, 1], raw[i, 2]
        scale = f32(1) / (f32(1) + brightness[0] * r + brightness[1] * g + brightness[2] * b)
        for c in range(3):
            toned = min(max(scale * (colour[c, 0] * r + colour[c, 1] * g + colour[c, 2] * b), f32(0)), f32(1))
            dark = toned <= f32(0.0031308)
            srgb[i, c] = f32(12.92) * toned if dark else f32(1.055) * toned ** f32(1 / 2.4) - f32(0.055)
    return (srgb,)


def least(pixels: int) -> dict[str, object]:
    """Each pixel takes 36 operations and three powers, each a log and an exp."""
    return {"arithmetic": "f32", "operations": 36 * pixels, "functions": 6 * pixels, "bytes": 24 * pixels}
