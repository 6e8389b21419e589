"""Space-filling designs over an algorithm's settings."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from jaxheur.core.checks import whole
from jaxheur.engine.keys import KeyLike, key_words
from jaxheur.spaces import Space
from jaxheur.spaces.parts import Member, Part
from jaxheur.sweeps.grid import MOST_CONFIGURATIONS

Settings = Space | Mapping[str, Member]
"""The range of each of some settings, by its grid key."""


def sample(space: Settings, count: int, *, key: KeyLike = 0) -> pd.DataFrame:
    """Configurations that fill a space evenly, as a `grid=` for `sweep`: scrambled Sobol points.

    Args:
        space: A `Real`, `Int` or `Choice` for each grid key. Where a `when=` makes one
            inactive it is NaN, which leaves the setting as it is.
        count: How many; a power of two is most even. Repeats are dropped, so a small space of
            whole numbers and choices gives fewer.
        key: A JAX key or a seed, for the scrambling.

    >>> from jaxheur import Real
    >>> sample({"inertia": Real(0, 1), "social": Real(0, 3)}, 16, key=0).shape
    (16, 2)
    """
    space = settings_space(space)
    count = whole("count", count, most=MOST_CONFIGURATIONS)
    values = values_at(space, sobol(space.dim, count, generator(key)))
    distinct = values[np.sort(np.unique(values, axis=0, return_index=True)[1])]
    active = np.asarray(space.genome.active(space.genome.levels(distinct)))
    return pd.DataFrame(
        {
            part.name: _column(part, distinct[:, start : start + part.size], active[:, start])
            for part, start in space.genome.leaves
        }
    )


def _column(part: Part, values: np.ndarray, active: np.ndarray) -> pd.Series:
    """Objects where pandas would turn 3 into 3.0, or None into NaN, which means unset."""
    if part.shape:
        return pd.Series([part.read(row, 0) for row in values], dtype=object).where(active)
    column = part.read(values, 0)
    keeps_type = active.all() or column.dtype.kind == "f"
    return pd.Series(column, dtype=column.dtype if keeps_type else object).where(active)


def settings_space(space: Settings) -> Space:
    """A `space=` argument of settings, checked."""
    return space if isinstance(space, Space) else Space(space)


def generator(key: KeyLike) -> np.random.Generator:
    """NumPy's generator for a `key=` argument."""
    return np.random.default_rng(np.asarray(key_words(key)))


def sobol(dim: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """The first points of a scrambled Sobol sequence in the unit cube."""
    from scipy.stats import qmc

    return np.asarray(qmc.Sobol(dim, rng=rng).random_base2((count - 1).bit_length())[:count])


def values_at(space: Space, unit: np.ndarray) -> np.ndarray:
    """The values that points of the unit cube stand for. A choice's is its option's position."""
    x = space.genome.with_orders(space.lower + space.width * unit, lambda k: k.argsort(axis=-1))
    return space.values(np.asarray(x))
