"""Fit a logistic regression with SciPy's L-BFGS, on a value and a gradient that MatrixLang compiles."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

import matrixlang

MODEL = matrixlang.compile("""
    input matrix X[m, n];
    input vector y[m];    // -1 or 1

    fn loss(vector w[n]) = mean(softplus(-y .* (X * w))) + 0.001 * w' * w;
    fn loss_and_slope(vector w[n]) = (loss(w), grad(loss)(w));
""")


def fit(X: NDArray[Any], y: NDArray[Any]) -> Any:
    objective = functools.partial(MODEL.loss_and_slope, X=X, y=y)
    return minimize(objective, np.zeros(X.shape[1]), jac=True, method="L-BFGS-B", tol=1e-12)


def main() -> None:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((2000, 4))
    y = np.sign(X @ [1.0, -2.0, 0.0, 0.5] + rng.logistic(size=len(X)))
    result = fit(X, y)
    print(f"loss {result.fun:.4f} after {result.nfev} calls, at w = {result.x.round(2)}")


if __name__ == "__main__":
    main()
