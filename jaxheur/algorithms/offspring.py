"""The pool of candidates that a surrogate screens, in NumPy or JAX."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from jaxheur.algorithms import defaults
from jaxheur.core import draws
from jaxheur.core.arrays import library
from jaxheur.core.domain import Domain
from jaxheur.core.types import Key, Shape
from jaxheur.spaces import Space
from jaxheur.spaces.mixed import is_conditional


class Sampler(NamedTuple):
    """Sources of random arrays, each a function of the shape."""

    uniform: Callable[[Shape], Any]
    normal: Callable[[Shape], Any]

    @classmethod
    def of(cls, key: Key) -> Self:
        """JAX's, from a new substream of `key` at each call."""
        keys = (draws.fold(key, index) for index in itertools.count())
        return cls(
            lambda shape: draws.uniform(next(keys), shape),
            lambda shape: draws.coarse_normal(next(keys), shape),
        )


def offspring(
    sampler: Sampler, space: Domain, ranked: Any, parents: Any, count: int, blind: Any
) -> Any:
    """Some of the first `parents` rows, the earlier the likelier, each varied in its own way.

    It is moved by noise of any scale, crossed with another or not, and partly or wholly redrawn.
    If `blind`, all are wholly redrawn.
    """
    xp, shape = library(ranked), (count, space.dim)
    first, second, scale, kind = sampler.uniform((4, count, 1))
    crossed, redrawn, fresh = sampler.uniform((3, *shape))
    parent, mate = (ranked[(p[:, 0] * parents).astype(np.int32)] for p in (first**4, second**2))
    widest, narrowest = defaults.SURROGATE_STEPS
    step = space.width * widest * (narrowest / widest) ** scale * sampler.normal(shape)
    is_crossed = (kind < 0.25) & (crossed < 0.5)
    x = xp.where(is_crossed, mate, parent + step * ~space.unordered)
    is_redrawn = (redrawn < 0.8 / (space.dim + 0.5)) | (kind > 0.85) | blind
    if is_conditional(space):  # Nothing is known of a gene that was inactive.
        is_redrawn |= ~xp.where(is_crossed, space.active(mate), space.active(parent))
    x = xp.clip(xp.where(is_redrawn, space.lower + space.width * fresh, x), *space.limits)
    if isinstance(space, Space):
        return space.genome.with_orders(x, lambda keys: xp.argsort(xp.argsort(keys)))
    return xp.where(space.discrete, xp.round(x), x)
