"""The 24 noiseless functions of BBOB (Hansen, Finck, Ros and Auger 2009), with COCO's instances."""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxheur.core import precision
from jaxheur.core.checks import is_traced, whole
from jaxheur.core.types import ArrayLike, Numbers
from jaxheur.engine.problem import Origin, Problem
from jaxheur.problems import bbob_formulas as formulas
from jaxheur.problems import bbob_generator as generator
from jaxheur.problems.bbob_formulas import BOUND, PEAK_BATCHES, PEAKS_AT_ONCE, Landscape, ramp
from jaxheur.spaces import Box

TARGETS = tuple(10 ** (2 - step / 5) for step in range(51))
MOST_DIMENSIONS = 1000
LAST_INSTANCE = 200_000
"""Seeds further on would overflow COCO's generator."""
SECOND_SEED = 1_000_000


def bbob(function: int, dim: int = 10, instance: int = 1) -> Problem:
    """BBOB's function 1 to 24 on [-5, 5]. It runs in float64; `args.centre` is its best point.

    >>> bbob(8, dim=5, instance=2)
    Problem('bbob_f08_i02_5d', Box(-5, 5, dim=5))
    """
    function = whole("bbob: function", function, most=24)
    dim = whole("bbob: dim", dim, least=2, most=MOST_DIMENSIONS)
    instance = whole("bbob: instance", instance, most=LAST_INSTANCE)
    columns = {"function": function, "dim": dim, "instance": instance}
    landscape = _landscape(function, dim, instance)
    return Problem(
        _objective,
        Box(-BOUND, BOUND, dim=dim),
        args=landscape,
        optimum=landscape.optimum,
        name=f"bbob_f{function:02}_i{instance:02}_{dim}d",
        origin=Origin({"type": "bbob", **columns}, columns, "float64", TARGETS, is_instance=True),
    )


def _objective(x: Numbers, landscape: Landscape) -> ArrayLike:
    value: jax.Array
    if is_traced((x, landscape)):
        value = formulas.evaluate(x, landscape)
        return value
    with precision.using("float64"):
        value = formulas.evaluate(np.asarray(x, float), landscape)
    return np.float64(value)


def _landscape(function: int, dim: int, instance: int) -> Landscape:
    seed = {4: 3, 18: 17}.get(function, function) + 10_000 * instance
    r, q = generator.rotation(seed + SECOND_SEED, dim), generator.rotation(seed, dim)
    centre, zoom = generator.location(seed, dim), max(1, math.sqrt(dim) / 8)
    usual = Landscape(
        formula=0,
        centre=centre,
        inner=np.eye(dim),
        oscillates=False,
        asymmetry=0.0,
        outer=np.eye(dim),
        penalty=0.0,
        optimum=generator.level(seed),
        peaks=np.zeros((PEAK_BATCHES, PEAKS_AT_ONCE, 2 * dim + 1)),
        peak_batches=0,
    )

    def plain(formula: Callable[..., jax.Array], **changes: Any) -> Landscape:
        return usual._replace(formula=formulas.FORMULAS.index(formula), **changes)

    def stretch(condition: float) -> np.ndarray:
        """The paper's Λ."""
        return np.diag(condition ** (ramp(dim) / 2))

    rippled, first = functools.partial(plain, oscillates=True), np.arange(dim) == 0
    match function:
        case 1:
            return plain(formulas.sphere)
        case 2:
            return rippled(formulas.sphere, outer=stretch(1e6))
        case 3:
            return rippled(formulas.rastrigin, asymmetry=0.2, outer=stretch(10))
        case 4:
            centre[::2] = np.abs(centre[::2])
            return rippled(formulas.bueche_rastrigin, outer=stretch(10), penalty=100.0)
        case 5:
            signs = np.sign(centre)
            return plain(formulas.slope, centre=BOUND * signs, inner=-signs * stretch(100))
        case 6:
            return plain(formulas.attractive_sector, inner=r @ stretch(10) @ q)
        case 7:
            inner, outer = stretch(10) @ q, stretch(100) @ r
            return plain(formulas.step_ellipsoid, inner=inner, outer=outer, penalty=1.0)
        case 8:
            return plain(formulas.rosenbrock, centre=0.75 * centre, inner=zoom * np.eye(dim))
        case 9 | 19:
            formula = formulas.rosenbrock if function == 9 else formulas.griewank_rosenbrock
            centre = np.linalg.solve(zoom * q, np.full(dim, 0.5))
            return plain(formula, centre=centre, inner=zoom * q)
        case 10:
            return rippled(formulas.sphere, inner=r, outer=stretch(1e6))
        case 11:
            return rippled(formulas.sphere, inner=r, outer=np.diag(np.where(first, 1e3, 1)))
        case 12:
            centre = generator.location(seed + SECOND_SEED, dim)
            cigar = np.diag(np.where(first, 1, 1e3)) @ r
            return plain(formulas.sphere, centre=centre, inner=r, asymmetry=0.5, outer=cigar)
        case 13:
            return plain(formulas.sharp_ridge, inner=r @ stretch(10) @ q)
        case 14:
            return plain(formulas.different_powers, inner=r)
        case 15:
            return rippled(formulas.rastrigin, inner=r, asymmetry=0.2, outer=r @ stretch(10) @ q)
        case 16:
            outer = r @ stretch(1 / 100) @ q
            return rippled(formulas.weierstrass, inner=r, outer=outer, penalty=10 / dim)
        case 17 | 18:
            outer = stretch(10 if function == 17 else 1000) @ q
            return plain(formulas.schaffer, inner=r, asymmetry=0.5, outer=outer, penalty=10.0)
        case 20:
            signs = np.where(generator.uniform(seed, dim) < 0.5, -1, 1)
            centre, inner = signs * formulas.SCHWEFEL_CENTRE / 2, np.diag(2.0 * signs)
            outer = stretch(10) @ (np.eye(dim) + np.eye(dim, k=-1) / 4)
            return plain(formulas.schwefel, centre=centre, inner=inner, outer=outer)
        case 21 | 22:
            settings = (101, 5.0, math.sqrt(1000)) if function == 21 else (21, 4.9, 1000.0)
            return plain(formulas.gallagher, inner=q, penalty=1.0, **_peaks(seed, q, *settings))
        case 23:
            return plain(formulas.katsuura, inner=r @ stretch(100) @ q, penalty=1.0)
        case _:
            signs = np.where(generator.normal(seed, dim) < 0, -1, 1)
            centre, inner = signs * formulas.LUNACEK_CENTRE / 2, np.diag(2.0 * signs)
            outer = r @ stretch(100) @ q
            return plain(formulas.lunacek, centre=centre, inner=inner, outer=outer, penalty=1e4)


def _peaks(
    seed: int, rotation: np.ndarray, count: int, reach: float, best_condition: float
) -> dict[str, object]:
    """Gallagher's peaks, as quadratics in the rotated offset from the highest."""
    dim = len(rotation)
    heights = np.append(10, np.linspace(1.1, 9.1, count - 1))
    conditions = np.append(best_condition, 1000 ** generator.shuffled(seed, count - 1))
    exponents = np.array([generator.shuffled(seed + 1000 * peak, dim) for peak in range(count)])
    curvatures = conditions[:, None] ** (exponents - 0.5) / (2 * dim)
    places = reach * (2 * generator.uniform(seed, count * dim).reshape(count, dim) - 1)
    places[0] *= 0.8
    offsets = (places - places[0]) @ rotation.T
    constants = np.sum(curvatures * offsets**2, axis=1) - np.log(heights / 10)
    rows = np.column_stack([curvatures, -2 * curvatures * offsets, constants])
    return {
        "centre": places[0],
        "peaks": np.resize(rows, (PEAK_BATCHES, PEAKS_AT_ONCE, rows.shape[1])),
        "peak_batches": -(-count // PEAKS_AT_ONCE),
    }
