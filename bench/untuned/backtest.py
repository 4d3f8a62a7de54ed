import numpy as np

LARGE, SMALL = {"days": 2521, "assets": 23, "portfolios": 1003}, {"days": 21, "assets": 3, "portfolios": 5}
OUTPUTS = ["sharpe", "drawdown"]


def inputs(rng, days, assets, portfolios):
    weights = rng.dirichlet(np.ones(assets), portfolios).T.copy()
    return {"returns": rng.normal(3e-4, 0.02, (days, assets)), "weights": weights}


def as_written(xp, returns, weights):
    daily = returns @ weights
    wealth = xp.cumprod(1 + daily, 0)
    drawdown = (1 - wealth / xp.maximum(xp.maximum.accumulate(wealth, 0), 1)).max(0)
    return {"sharpe": 252**0.5 * daily.mean(0) / daily.std(0), "drawdown": drawdown}


def with_jax(returns, weights):
    from jax import lax
    from jax import numpy as jnp

    def step(state, today):
        wealth = state[0] * (1 + today)
        peak = jnp.maximum(state[1], wealth)
        return (wealth, peak, jnp.maximum(state[2], 1 - wealth / peak)), None

    daily, one = returns @ weights, jnp.ones(weights.shape[1])
    (_, _, drawdown), _ = lax.scan(step, (one, one, 0 * one), daily)
    return {"sharpe": 252**0.5 * daily.mean(0) / daily.std(0), "drawdown": drawdown}


def with_numba(returns, weights):
    # One thread: after BLAS's product, its spinning threads would make a parallel loop slower.
    daily = returns @ weights
    days, count = daily.shape
    wealth, peak, drawdown = np.ones(count), np.ones(count), np.zeros(count)
    mean, squares = np.zeros(count), np.zeros(count)
    for t in range(days):
        for p in range(count):
            mean[p] += daily[t, p] / days
            wealth[p] *= 1 + daily[t, p]
            peak[p] = max(peak[p], wealth[p])
        drawdown[:] = np.maximum(drawdown, 1 - wealth / peak)
    for t in range(days):
        for p in range(count):
            squares[p] += (daily[t, p] - mean[p]) ** 2
    return 252**0.5 * mean / np.sqrt(squares / days), drawdown


def least(days: int, assets: int, portfolios: int) -> dict[str, object]:
    """One product, whose elements each take nine more operations and need not be stored."""
    return {"operations": days * portfolios * (2 * assets + 9), "bytes": 8 * assets * (days + portfolios)}
