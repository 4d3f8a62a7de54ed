import math

import numpy as np
from numba import prange

LARGE, SMALL, TOLERANCE = {"n": 300_007, "k": 19}, {"n": 43, "k": 3}, 1e-4
OUTPUTS, NUMBA_PARALLEL = ["weight", "estimate"], True


def inputs(rng, n, k):
    beacons = rng.uniform(-20, 20, (k, 2)).astype(np.float32)
    poses = rng.normal((3, 4, 0), 1, (n, 3)).astype(np.float32)
    return {"poses": poses, "beacons": beacons, "ranges": np.hypot(beacons[:, 0] - 3, beacons[:, 1] - 4)}


def as_written(xp, poses, beacons, ranges):
    heading = poses[:, 2] + 0.05
    x, y = poses[:, 0] + 0.3 * xp.cos(heading), poses[:, 1] + 0.3 * xp.sin(heading)
    expected = xp.sqrt((x - beacons[:, :1]) ** 2 + (y - beacons[:, 1:]) ** 2)
    score = -0.5 * (((expected - ranges[:, None]) / 2) ** 2).sum(0)
    weight = xp.exp(score - score.max())
    weight /= weight.sum()
    return {"weight": weight, "estimate": xp.stack([weight @ x, weight @ y])}


def with_numba(poses, beacons, ranges):
    n, turn, stride = len(poses), np.float32(0.05), np.float32(0.3)
    x, y, weight = np.empty(n, np.float32), np.empty(n, np.float32), np.empty(n, np.float32)
    east, north, top = beacons[:, 0].copy(), beacons[:, 1].copy(), np.float32(-1e30)
    for i in prange(n):
        heading, squares = poses[i, 2] + turn, np.float32(0)
        x[i], y[i] = poses[i, 0] + stride * math.cos(heading), poses[i, 1] + stride * math.sin(heading)
        for j in range(len(ranges)):
            dx, dy = x[i] - east[j], y[i] - north[j]
            miss = math.sqrt(dx * dx + dy * dy) - ranges[j]
            squares += miss * miss
        weight[i] = np.float32(-0.125) * squares
        top = max(top, weight[i])
    total = sum_x = sum_y = 0.0
    for i in prange(n):
        weight[i] = math.exp(weight[i] - top)
        total += weight[i]
        sum_x += weight[i] * x[i]
        sum_y += weight[i] * y[i]
    return weight * np.float32(1 / total), np.array([sum_x / total, sum_y / total])


def least(n: int, k: int) -> dict[str, object]:
    """A sine, a cosine and one exp for each particle, and nine operations for each beacon."""
    return {"arithmetic": "f32", "operations": n * (9 * k + 12), "functions": 3 * n, "bytes": 16 * n}
