"""Real vectors, arrays and pytrees between bounds."""

import math
from collections.abc import Mapping, Sequence
from typing import ClassVar, Self, TypeGuard

import jax
import numpy as np

from jaxheur.core.arrays import library
from jaxheur.core.checks import is_traced, whole
from jaxheur.core.domain import MOST_GENES, Domain
from jaxheur.core.struct import static
from jaxheur.core.types import Array, Numbers, PyTree, Shape
from jaxheur.spaces.bounds import (
    check_bounds,
    check_inside,
    check_resolved,
    floats,
    inward,
    start_points,
)
from jaxheur.spaces.when import When, WhenLike, keywords


class Box(Domain):
    """Real numbers between inclusive bounds.

    `start` is a (lower, upper) pair inside them, from which the first population is drawn.

    >>> Box(-5, 5, dim=3)
    Box(-5, 5, dim=3)
    >>> Box([0, 0], [1, 10]).dim
    2
    """

    kind: ClassVar[str] = "real"

    structure: jax.tree_util.PyTreeDef = static()
    shapes: tuple[Shape, ...] = static()
    start: tuple[Array, Array] | None = None
    when: When | None = static(None)
    """As a part of a `Space`, the options of other parts under which it exists."""

    def __init__(
        self,
        lower: Numbers | Mapping[str, object],
        upper: Numbers | Mapping[str, object],
        dim: int | None = None,
        *,
        start: Sequence[object] | None = None,
        when: WhenLike = None,
    ) -> None:
        self._set(when=When.of("Box", when))
        if trees := [bound for bound in (lower, upper) if isinstance(bound, Mapping)]:
            self._fill(trees[0], lower, upper, start)
            return
        lower, upper = floats("Box: lower", lower), floats("Box: upper", upper)
        given = {bound.shape for bound in (lower, upper)} - {()}
        if dim is not None:
            given.add((whole("Box: dim", dim, most=MOST_GENES),))
        if not given:
            raise ValueError("Box: both bounds are numbers, so give the size, as in dim=2.")
        if len(given) > 1:
            raise ValueError(f"Box: lower, upper and dim disagree on the shape: {sorted(given)}.")
        self._fill(np.broadcast_to(0.0, given.pop()), lower, upper, start)

    @classmethod
    def from_pairs(cls, pairs: object) -> Self:
        """A box from SciPy's form of bounds: (lower, upper) pairs, or `scipy.optimize.Bounds`."""
        if hasattr(pairs, "lb") and hasattr(pairs, "ub"):
            return cls(pairs.lb, pairs.ub)
        bounds = floats("bounds", pairs)
        if bounds.ndim != 2 or bounds.shape[1] != 2:
            raise ValueError(
                f"bounds must be a (lower, upper) pair for each variable, as in "
                f"[(-5, 5), (0, 1)], or a space; got shape {bounds.shape}."
            )
        return cls(bounds[:, 0], bounds[:, 1])

    @classmethod
    def like(cls, template: object, lower: object, upper: object, *, when: WhenLike = None) -> Self:
        """A box whose points are pytrees shaped like `template`, such as a network's weights.

        Each bound is one number, or a pytree like the template.
        """
        box = object.__new__(cls)
        box._fill(template, lower, upper)
        box._set(when=When.of("Box", when))
        return box

    def _fill(
        self, template: object, lower: object, upper: object, start: Sequence[object] | None = None
    ) -> None:
        leaves, structure = jax.tree.flatten(template)
        shapes = tuple(np.shape(leaf) for leaf in leaves)
        whole("Box: the number of variables", sum(map(math.prod, shapes)), most=MOST_GENES)

        def flat(name: str, bound: object) -> Array:
            return flattened(f"Box: {name}", bound, template)

        self._set(lower=flat("lower", lower), upper=flat("upper", upper))
        self._set(structure=structure, shapes=shapes, start=None)
        check_bounds("Box", self.lower, self.upper)
        if start is None:
            return
        try:
            low, high = (b if isinstance(b, Mapping) else floats("start", b) for b in start)
            first = flat("start", low), flat("start", high)
        except (TypeError, ValueError):
            raise ValueError(
                f"Box: start must be a (lower, upper) pair of bounds like the box's, got {start!r}."
            ) from None
        check_bounds("Box: start", *first)
        for bound in first:
            check_inside("Box: start", bound, self.lower, self.upper)
        self._set(start=first)

    def starting(self) -> Self:
        if self.start is None:
            return self
        lower, upper = map(self.repair, self.start)
        return self.replace(lower=lower, upper=upper, start=None)

    def candidate(self, values: Array) -> PyTree:
        if self.shapes == ((self.dim,),):
            return self.structure.unflatten([values])
        leaves, start = [], 0
        for shape in self.shapes:
            end = start + math.prod(shape)
            leaves.append(values[..., start:end].reshape(values.shape[:-1] + shape))
            start = end
        return jax.tree.unflatten(self.structure, leaves)

    def encode(self, candidate: object) -> Array:
        if self.structure.num_nodes > 1 and _is_list_of(candidate, self.structure):
            pieces = [self.encode(point) for point in candidate]
            return library(pieces).concatenate(pieces)
        try:
            leaves = self.structure.flatten_up_to(candidate)
        except ValueError:
            raise ValueError(f"x0 must have the box's structure, {self.structure}.") from None
        pieces = [start_points(*pair) for pair in zip(leaves, self.shapes, strict=True)]
        points = library(pieces).concatenate(pieces, axis=1)
        self._check_inside(points)
        return points

    def _check_inside(self, points: Array) -> None:
        check_inside("x0", points, self.lower, self.upper)

    def working(self) -> Self:
        lower, upper = inward(self.lower, self.upper)
        check_resolved(self.lower, self.upper)
        return self.replace(lower=lower, upper=upper)

    def __repr__(self) -> str:
        bounds = [self.lower, self.upper, *(self.start or ())]
        is_cube = not is_traced(self) and not np.ptp(bounds, axis=1).any()
        lower, upper, *start = (f"{b.min():g}" if is_cube else str(b) for b in bounds)
        more = [f"dim={self.dim}"] if is_cube else []
        more += [f"start=({', '.join(start)})"] if start else []
        return f"Box({', '.join([lower, upper, *more])}{keywords(when=self.when)})"


def flattened(name: str, numbers: object, template: object) -> Array:
    """`numbers`, a prefix of the pytree `template`, as a vector with an entry for each variable."""
    pieces = [floats(name, part) for part in jax.tree.leaves(jax.tree.broadcast(numbers, template))]
    xp, shapes = library(pieces), map(np.shape, jax.tree.leaves(template))
    return xp.concatenate(
        [xp.broadcast_to(*pair).ravel() for pair in zip(pieces, shapes, strict=True)]
    )


def _is_list_of(points: object, structure: jax.tree_util.PyTreeDef) -> TypeGuard[Sequence[object]]:
    if not isinstance(points, list | tuple) or not points:
        return False
    return all(jax.tree.structure(point) == structure for point in points)
