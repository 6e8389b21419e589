"""PSO over inertia and acceleration, beside the boundary of stability that Poli (2009) derived.

With fixed attractors, equal coefficients and no limit on speed, a particle's variance stays bounded
exactly when cognitive + social < 24 (1 - inertia²) / (7 - 5 inertia).
"""

import argparse
import math
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

import jaxheur as jh

GENERATIONS = 21
TEXTBOOK = jh.PSO(population=64, topology="global", max_velocity=math.inf)


def boundary(inertia):
    """The largest sum of the two coefficients at which a particle's variance is bounded."""
    return 24 * (1 - inertia**2) / (7 - 5 * inertia)


def growth(inertias, accelerations):
    """For each pair, the factor by which the swarm's mean square grows in a generation.

    A flat objective never improves a pbest, so all attractors stay at the origin, where the
    particles start. The walls are out of reach.
    """
    dim, reach = 128, 1e15
    flat = jh.Problem(lambda x: 0.0, jh.Box(-reach, reach, dim=dim))
    options = {"generations": GENERATIONS, "history": "populations"}

    def one(pair):
        inertia, each = pair[0], pair[1] / 2
        swarm = TEXTBOOK.replace(
            inertia=inertia, cognitive=each, social=each, start_velocity=1 / reach
        )
        result = jh.solve(flat, swarm, key=0, x0=np.zeros((swarm.population, dim)), **options)
        squares = (result.history.population[1:] ** 2).mean(axis=(1, 2))
        early, late = squares.reshape(2, -1).mean(axis=1)
        return (late / early) ** (2 / len(squares))

    return np.asarray(jax.lax.map(one, jnp.stack([inertias, accelerations], axis=1)))


def errors(inertias, accelerations):
    """For each pair, the median error on a shifted 10-D sphere after 200 generations."""
    pairs = zip(inertias, accelerations / 2, strict=True)
    grid = [{"inertia": inertia, "cognitive": each, "social": each} for inertia, each in pairs]
    problem = jh.problems.sphere(dim=10, shift=1.0)
    runs = jh.sweep(problem, TEXTBOOK, grid=grid, seeds=3, generations=200, history=False)
    return np.median(runs.table["error"].to_numpy().reshape(len(grid), -1), axis=1)


def draw(path):
    from matplotlib import colors, figure

    axes = np.linspace(-0.975, 0.975, 40), np.linspace(0.0625, 4.9375, 40)
    pairs = [grid.ravel() for grid in np.meshgrid(*axes)]
    panels = {
        "Fixed attractors: growth of the variance a generation": (
            growth(*pairs),
            {"cmap": "RdBu_r", "norm": colors.LogNorm(0.5, 2)},
        ),
        "10-D sphere: median error after 200 generations": (
            errors(*pairs).clip(min=1e-12),
            {"cmap": "Blues_r", "norm": colors.LogNorm(1e-12, 10)},
        ),
    }
    sheet, line = figure.Figure((11, 4.2), layout="constrained"), np.linspace(-1, 1, 200)
    for panel, (title, (values, style)) in zip(sheet.subplots(1, 2), panels.items(), strict=True):
        mesh = panel.pcolormesh(*axes, values.reshape(len(axes[1]), -1), **style)
        panel.plot(line, boundary(line), color="black", label="Poli's boundary")
        panel.set(title=title, xlabel="inertia", ylabel="cognitive + social")
        panel.legend(loc="upper left")
        sheet.colorbar(mesh, extend="both")
    sheet.axes[2].set_yticks([0.5, 0.7, 1, 1.4, 2], ["0.5", "0.7", "1", "1.4", "2"])
    sheet.axes[2].minorticks_off()
    sheet.savefig(path, dpi=90)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path, nargs="?", default=Path("pso-stability.png"))
    picture = parser.parse_args().picture
    draw(picture)
    print(f"Wrote {picture}")
