"""How CEC 2017 and 2022 put basic functions together: shifted and rotated, hybrid or composed."""

import dataclasses
import itertools
import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.core.types import Array
from jaxheur.problems import cec_basic as basic

Formula: TypeAlias = Callable[..., jax.Array]

WEIGHT_AT_CENTRE = 1e99


def _rotated(matrix: Array, vector: jax.Array) -> jax.Array:
    return jnp.matmul(vector, matrix.T, precision="highest")


def _mirrored(z: jax.Array, shift: Array) -> jax.Array:
    """Lunacek's second funnel lies toward the middle of the box."""
    return jnp.where(shift[: len(z)] < 0, -z, z)


@dataclasses.dataclass(frozen=True)
class Simple:
    """One basic function of all the variables."""

    formula: Formula
    is_rotated: bool = True

    def __call__(self, offset: jax.Array, shift: Array, matrix: Array) -> jax.Array:
        if self.formula is basic.lunacek:
            mirrored = _mirrored(offset, shift)
            return basic.lunacek(mirrored, _rotated(matrix, mirrored))
        return self.formula(_rotated(matrix, offset) if self.is_rotated else offset)


@dataclasses.dataclass(frozen=True)
class Hybrid:
    """A sum of basic functions, each of its own share of the rotated and shuffled variables."""

    parts: tuple[tuple[Formula, float], ...]

    def __call__(self, offset: jax.Array, shift: Array, matrix: Array) -> jax.Array:
        """The rows of `matrix` are shuffled already."""
        z = _rotated(matrix, offset)
        ends = itertools.accumulate(math.ceil(share * len(z)) for _, share in self.parts[:-1])
        terms = []
        for (formula, _), own in zip(self.parts, jnp.split(z, list(ends)), strict=True):
            if formula is basic.lunacek:
                terms.append(formula(*[_mirrored(own, shift)] * 2))
            elif formula is basic.schaffer_f7:  # The organisers' code reads the first variables.
                terms.append(formula(z[: len(own)]))
            else:
                terms.append(formula(own))
        return sum(terms[1:], terms[0])


class Component(NamedTuple):
    """One function of a composition, with the reports' λ, σ and bias."""

    form: Simple | Hybrid
    height: float = 1
    reach: float = 1
    bias: float = 0


class Landscape(NamedTuple):
    """The data of one function, with a leading axis of components."""

    shifts: Array
    matrices: Array
    optimum: float
    centre: Array
    """The best point."""


def evaluate(components: tuple[Component, ...], x: jax.Array, landscape: Landscape) -> jax.Array:
    """The value at one point. Several components are averaged, the nearest weighing most."""
    shifts, matrices = landscape.shifts, landscape.matrices
    if len(components) == 1:
        return components[0].form(x - shifts[0], shifts[0], matrices[0]) + landscape.optimum
    values = jnp.stack(
        [
            height * form(x - shifts[k], shifts[k], matrices[k]) + bias
            for k, (form, height, _, bias) in enumerate(components)
        ]
    )
    squares = jnp.sum((x - shifts) ** 2, axis=1)
    spreads = np.array([2 * len(x) * component.reach**2 for component in components], float)
    weights = jnp.exp(-squares / spreads) / jnp.sqrt(squares)
    weights = jnp.where(squares > 0, weights, WEIGHT_AT_CENTRE)
    total = jnp.sum(weights)
    # Far outside the box every weight underflows, and then all count alike.
    mean = jnp.where(total > 0, jnp.sum(weights * values) / total, jnp.mean(values))
    return mean + landscape.optimum
