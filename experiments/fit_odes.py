"""Fit one small ODE model to 5,000 data sets of unequal length, in one sweep.

The model is logistic growth with a harvest, y' = rate · y · (1 - y / capacity) - harvest · √y.
"""

import sys

import jax
import jax.numpy as jnp
import numpy as np

import jaxheur as jh

STEP, START, NOISE = 0.5, 1.0, 0.02
SHORTEST, LONGEST = 15, 40
SPACE = jh.Space(
    {
        "rate": jh.Real(0.2, 3.0, log=True),
        "capacity": jh.Real(2.0, 20.0),
        "harvest": jh.Real(0.0, 0.3),
    }
)


def trajectory(p):
    def slope(y):
        return p["rate"] * y * (1 - y / p["capacity"]) - p["harvest"] * jnp.sqrt(jnp.abs(y))

    def midpoint_step(y, _):
        y = y + STEP * slope(y + STEP / 2 * slope(y))
        return y, y

    return jax.lax.scan(midpoint_step, START, length=LONGEST)[1]


def misfit(p, data):
    """The root mean square error over the points that this data set has."""
    return jnp.sqrt(jnp.mean((trajectory(p) - data["y"]) ** 2, where=data["observed"]))


def simulate(count):
    """Data sets padded to one length, with a mask, and the parameters behind them."""
    rng = np.random.default_rng(0)
    ranges = {"rate": (0.6, 1.5), "capacity": (4, 15), "harvest": (0, 0.2)}
    truth = {name: rng.uniform(*bounds, count) for name, bounds in ranges.items()}
    observed = np.arange(LONGEST) < rng.integers(SHORTEST, LONGEST + 1, (count, 1))
    y = jax.vmap(trajectory)(truth) + NOISE * rng.standard_normal(observed.shape)
    return {"y": np.where(observed, y, 0), "observed": observed}, truth


def fit(count):
    """The best fit to each data set, and its parameters beside the true ones."""
    data, truth = simulate(count)
    runs = jh.sweep(jh.Problem(misfit, SPACE), jh.PSO(), cases=data, seeds=2, generations=150)
    best = runs.best(by="case")
    found = {name: [runs.x[row][name] for row in best.index] for name in truth}
    return best[["case", "value"]].assign(**found, **{f"true_{n}": truth[n] for n in truth})


if __name__ == "__main__":
    fits = fit(int(sys.argv[1]) if sys.argv[1:] else 5000)
    print(fits.head().to_string(index=False))
    print(f"Median misfit {fits['value'].median():.4f}, with noise of {NOISE}")
