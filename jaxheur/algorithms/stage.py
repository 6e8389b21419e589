"""One of `Stages`: an algorithm with its share of the budget, as given and as configured."""

import contextlib
from collections.abc import Mapping
from typing import TypeAlias

from jaxheur.core.algorithm import Algorithm, RunSpec
from jaxheur.core.checks import called_with
from jaxheur.core.struct import Struct, number, part


class Stage(Struct):
    """An algorithm, and its share of the budget."""

    algorithm: Algorithm = part(Algorithm)
    share: float = number(low=1e-9)


StageLike: TypeAlias = Stage | tuple[object, float] | Mapping[str, object]


def stage_of(given: object) -> Stage:
    """A stage, from itself, a pair, or a table in a file."""
    if isinstance(given, Mapping):
        given = called_with(Stage, {name: given[name] for name in given if name != "type"})
    elif isinstance(given, tuple | list) and len(given) == 2:
        given = Stage(algorithm=given[0], share=given[1])
    if not isinstance(given, Stage) or given.algorithm is None or given.share is None:
        raise ValueError(
            f"Each stage must be an (algorithm, share) pair, as in (jh.DE(), 0.4); got {given!r}."
        )
    if callable(given.share):
        raise ValueError("A stage's share must be a number, and not a schedule.")
    if given.algorithm.has_front:
        raise ValueError(f"Stages is for one objective, and {given.algorithm.type_name()} is not.")
    return given


def in_slices(algorithm: Algorithm, spec: RunSpec, usual: int, size: int) -> Algorithm:
    """The algorithm, configured with a population that is a whole number of slices."""
    if algorithm.population:
        if algorithm.population % size:
            raise ValueError(
                f"Stages needs each stage's population to be a multiple of its own, {size}, and "
                f"that of {type(algorithm).__name__} is {algorithm.population}. Leave one out."
            )
        return algorithm.configure(spec)
    nearest = max(round(usual / size), 1)
    for slices in range(nearest, nearest + 8):
        with contextlib.suppress(ValueError):  # Such as a population that islands cannot share.
            return algorithm.replace(population=slices * size).configure(spec)
    return algorithm.replace(population=nearest * size).configure(spec)
