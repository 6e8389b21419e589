"""Makes the pictures and tables of docs/worked-example.md.

python experiments/worked_example.py [tutorial] [conclusion]
"""

import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pandas as pd
from matplotlib.figure import Figure

import jaxheur as jh
from jaxheur import plots
from jaxheur.analysis.formats import markdown
from jaxheur.cli.experiment import read_experiment

HERE = Path(__file__).parent
IMAGES = HERE.parent / "docs" / "images"
EXPERIMENT = read_experiment(HERE / "ga_vs_pso.toml")
[PROBLEM] = EXPERIMENT["problems"]
STARTS = 4096
TUTORIAL_POINTS = {"tutorial's GA": [0.04385699, -0.01490619], "tutorial's PSO": [0.0004, -0.01153]}


def save(figure, name):
    IMAGES.mkdir(exist_ok=True)
    figure.savefig(IMAGES / f"worked-example-{name}.png", dpi=80, pil_kwargs={"optimize": True})


def three_views():
    figure = Figure((13, 4.4), layout="constrained")
    plots.surface(PROBLEM, figure.add_subplot(131, projection="3d"), resolution=201)
    plots.top_view(PROBLEM, figure.add_subplot(132), points=TUTORIAL_POINTS)
    plots.cross_section(PROBLEM, figure.add_subplot(133), points=TUTORIAL_POINTS)
    save(figure, "views")


def iterated(step, steps, x, state=None):
    """Where some steps lead, inside the box. The cone's tip has no gradient, so x stays there."""

    def advance(carry, _):
        x, state = carry
        change, state = step(x, state)
        return (jnp.clip(x + jnp.nan_to_num(change), -5, 5), state), None

    return jax.lax.scan(advance, (x, state), length=steps)[0][0]


def gradient_descent(start, steps):
    # The curvature across a valley is about 65, so a rate above 2 / 65 would never settle.
    optimizer = optax.sgd(optax.cosine_decay_schedule(0.025, steps))

    def step(x, state):
        return optimizer.update(jax.grad(PROBLEM)(x), state)

    return iterated(step, steps, start, optimizer.init(start))


def newton(start, steps):
    def step(x, _):
        return -jnp.linalg.solve(jax.hessian(PROBLEM)(x), jax.grad(PROBLEM)(x)), None

    return iterated(step, steps, start)


def from_random_starts(method, steps):
    starts = jax.random.uniform(jax.random.key(0), (STARTS, 2), minval=-5, maxval=5)
    return np.asarray(jax.jit(jax.vmap(lambda start: method(start, steps)))(starts))


def values_at(points):
    return np.asarray(jax.vmap(PROBLEM)(points))


def fates(points):
    """The share of points at each kind of place."""
    curvatures = np.linalg.eigvalsh(np.nan_to_num(jax.vmap(jax.hessian(PROBLEM))(points)))
    flat = np.linalg.norm(jax.vmap(jax.grad(PROBLEM))(points), axis=1) < 0.1
    kinds = {
        "central basin": values_at(points) < 2.8,  # The next lowest minimum is 2.9.
        "edge of the box": np.abs(points).max(axis=1) == 5,
        "local minimum": flat & (curvatures[:, 0] > 0),
        "saddle": flat & (curvatures[:, 1] > 0),
        "still moving": np.ones(len(points), bool),
    }
    first = np.argmax(list(kinds.values()), axis=0)
    return {kind: f"{np.mean(first == number):.1%}" for number, kind in enumerate(kinds)}


def tutorial():
    three_views()
    runs = jh.sweep(**EXPERIMENT)
    figure = Figure((12, 3.8), layout="constrained")
    left, right = figure.subplots(1, 2)
    runs.plot.convergence(left)
    runs.plot.distribution(right)
    save(figure, "runs")
    print(markdown(runs.compare()[["first", "second", "wins", "ties", "losses", "p_holm"]]))

    grid = jh.solve(PROBLEM, jh.GridSearch(), key=jax.random.key(0), evaluations=5000)
    local = {
        "gradient descent": from_random_starts(gradient_descent, 5000),
        "Newton's method": from_random_starts(newton, 100),
    }
    ends = {name: runs.x[runs.table["algorithm"] == name] for name in EXPERIMENT["algorithms"]}
    ends |= {"grid search": grid.x[None], **local}
    values = {name: values_at(points) for name, points in ends.items()}
    spec = values_at(from_random_starts(gradient_descent, 100))[: STARTS // 50 * 50]
    values["gradient descent, 50 starts"] = spec.reshape(-1, 50).min(axis=1)
    rows = [
        {"method": name, "runs": len(found), "median": np.median(found), "worst": found.max()}
        | {f"at most {goal}": f"{np.mean(found <= goal):.1%}" for goal in (1.208231, 1.098832)}
        for name, found in values.items()
    ]
    print(markdown(pd.DataFrame(rows)))
    print(markdown(pd.DataFrame({"method": name, **fates(ends[name])} for name in local)))

    figure = Figure((12, 6.8), layout="constrained")
    for ax, (name, points) in zip(figure.subplots(2, 3).flat, ends.items(), strict=True):
        plots.top_view(PROBLEM, ax, points=points).set_title(name, loc="left", weight="bold")
    save(figure, "ends")


def conclusion():
    """Does PSO suit continuous problems, and the GA discrete ones?"""
    make, random = jh.problems, np.random.RandomState(0)
    continuous = [
        maker(dim=10, shift=reach * random.uniform(-1, 1, 10))
        for maker, reach in [
            (make.sphere, 2.5),
            (make.rosenbrock, 2.5),
            (make.ackley, 16),
            (make.griewank, 300),
            (make.rastrigin, 2.5),
            (make.schwefel, 50),
        ]
    ]
    bits = [make.onemax(300), make.leading_ones(100), make.knapsack(100)]
    tour = make.tsp(random.uniform(0, 100, (30, 2)))
    pairs = {
        "Defaults": ({"ga": jh.GA(), "pso": jh.PSO()}, [*continuous, *bits, tour]),
        "The tutorial's settings": (
            {name: EXPERIMENT["algorithms"][name] for name in ("ga", "pso")},
            [*continuous, *bits],
        ),
    }
    for title, (algorithms, problems) in pairs.items():
        runs = jh.sweep(problems, algorithms, seeds=50, evaluations=10_000)
        table = runs.table.assign(result=runs.table["error"].fillna(runs.table["value"]))
        table["result"] = table["result"].where(table["feasible"], np.inf)
        medians = table.pivot_table("result", "problem", "algorithm", "median", observed=True)
        tests = runs.compare().set_index("problem")[["wins", "ties", "losses", "p_holm", "better"]]
        print(f"{title}\n\n{runs.to_markdown(medians.join(tests), digits=3)}")


if __name__ == "__main__":
    parts = {"tutorial": tutorial, "conclusion": conclusion}
    for part in sys.argv[1:] or parts:
        with jax.enable_x64(True):  # The classical methods get the precision of the runs.
            parts[part]()
