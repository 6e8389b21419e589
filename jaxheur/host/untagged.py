"""Which search made the evaluations of a version 1 journal, whose lines do not say."""

import contextlib
import dataclasses
import math

import numpy as np

from jaxheur.engine.keys import key_words
from jaxheur.host.replay import names_of, points_of
from jaxheur.host.search import Search

DEFAULT_POPULATIONS = range(4, 51)
USUAL_SEEDS = range(128)
STEPS = 2**24
"""Points are compared on so fine a grid, since each version of JAX rounds in its own way."""


def drawn_by(search: Search, names: list[bytes]) -> list[bytes]:
    """The names from where this search's seed drew a first generation, up to another seed's."""
    if not names:
        return []
    stored, algorithm = points_of(names, search.space.dim)[0], search.setup.algorithm
    # A default population is at most the root of the budget, which may have been another.
    most = max(algorithm.population, math.isqrt(len(names)))
    for size in [algorithm.population, *(size for size in DEFAULT_POPULATIONS if size <= most)]:
        with contextlib.suppress(ValueError):  # Too few for this algorithm, or for x0.
            setup = search.setup.replace(algorithm=algorithm.replace(population=size))
            resized = dataclasses.replace(search, setup=setup, pending=None)
            if (start := _start(resized, stored)) is not None:
                return names[start : _end(resized, stored, start)]
    return []


def _start(search: Search, points: np.ndarray) -> int | None:
    """Where the first generation stands, in any order. A kill may have cut it short."""
    values = np.asarray(search.propose(), float)
    step = np.where(spread := np.ptp(values, axis=0), spread, 1) / STEPS
    proposed, stored = (names_of(np.floor(each / step + 0.5)) for each in (values, points))
    # x0 may be stored under another seed's search, so it is not required.
    given = 0 if search.setup.x0 is None else len(search.setup.x0)
    first, drawn = set(proposed), set(proposed[given:])
    places = range(max(len(stored) - len(drawn), 0) + 1) if drawn else ()
    return next((i for i in places if first.issuperset(stored[i : i + len(drawn)])), None)


def _end(search: Search, stored: np.ndarray, start: int) -> int:
    others = (Search.start(search, search.setup, key_words(seed), None) for seed in USUAL_SEEDS)
    starts = (_start(other, stored) for other in others)
    return min((i for i in starts if i is not None and i > start), default=len(stored))
