import math

import numpy as np
from numba import prange
from scipy import special

LARGE, SMALL = {"n": 500_009}, {"n": 37}
OUTPUTS, NUMBA_PARALLEL = ["call", "put"], True


def inputs(rng, n):
    ranges = {"spot": (50, 150), "strike": (60, 140), "years": (0.1, 3), "sigma": (0.1, 0.6)}
    return {name: rng.uniform(*ends, n) for name, ends in ranges.items()} | {"rate": 0.03}


def as_written(xp, spot, strike, years, sigma, rate, erf=special.erf):
    def cdf(x):
        return 0.5 * (1 + erf(x / math.sqrt(2)))

    spread = sigma * xp.sqrt(years)
    d1 = (xp.log(spot / strike) + (rate + sigma**2 / 2) * years) / spread
    discounted = strike * xp.exp(-rate * years)
    call = spot * cdf(d1) - discounted * cdf(d1 - spread)
    return {"call": call, "put": call - spot + discounted}


def with_jax(**given):
    import jax

    return as_written(jax.numpy, erf=jax.lax.erf, **given)


def with_numba(spot, strike, years, sigma, rate):
    call, put = np.empty_like(spot), np.empty_like(spot)
    for i in prange(len(spot)):
        spread = sigma[i] * math.sqrt(years[i])
        d1 = (math.log(spot[i] / strike[i]) + (rate + sigma[i] ** 2 / 2) * years[i]) / spread
        discounted = strike[i] * math.exp(-rate * years[i])
        first, second = math.erf(d1 / math.sqrt(2)), math.erf((d1 - spread) / math.sqrt(2))
        call[i] = 0.5 * (spot[i] * (1 + first) - discounted * (1 + second))
        put[i] = call[i] - spot[i] + discounted
    return call, put


def least(n: int) -> dict[str, object]:
    """Each option takes a log, an exp, two erf and twenty operations, on four inputs and two outputs."""
    return {"operations": 20 * n, "functions": 4 * n, "bytes": 48 * n}
