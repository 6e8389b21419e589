"""Which genes are active. The program has one size, however many conditions there are."""

import graphlib
from collections.abc import Mapping, Sequence

import numpy as np

from jaxheur.core.arrays import library
from jaxheur.core.types import Array

Clauses = tuple[tuple[int, tuple[int, ...]], ...]
"""Pairs of a parent and the levels that it may have. All must hold."""

MOST_TERMS = 1_000_000


def closed(
    own: Sequence[Clauses], holder: Mapping[int, int], names: Sequence[str]
) -> list[Clauses]:
    """Each part's clauses, with those of its parents and of the nested space that is its holder."""
    needs = {part: [parent for parent, _ in clauses] for part, clauses in enumerate(own)}
    for part, space in holder.items():
        needs[part].append(space)
    try:
        order = list(graphlib.TopologicalSorter(needs).static_order())
    except graphlib.CycleError as error:
        circle = " needs ".join(repr(names[part]) for part in reversed(error.args[1]))
        raise ValueError(f"Space: the conditions form a cycle: {circle}. Drop one when=.") from None
    full, terms = list(own), 0
    for part in order:
        merged: dict[int, tuple[int, ...]] = {}
        for clauses in own[part], *(full[other] for other in needs[part]):
            for parent, levels in clauses:
                known = merged.setdefault(parent, levels)
                if known is not levels:
                    merged[parent] = tuple(sorted(set(known) & set(levels)))
                if not merged[parent]:
                    raise ValueError(
                        f"Space: {names[part]!r} can never be active, as its conditions need "
                        f"different options of {names[parent]!r}. Change a when=."
                    )
        full[part] = tuple(sorted(merged.items()))
        if (terms := terms + sum(map(len, merged.values()))) > MOST_TERMS:
            raise ValueError(
                f"Space: the conditions list over {MOST_TERMS:,} options, counting those that "
                "each part inherits. Use fewer, or shorter chains."
            )
    return full


class Conditions:
    """The closed clauses of parts with these sizes, as tables."""

    def __init__(self, clauses: Sequence[Clauses], sizes: Sequence[int]) -> None:
        rules = {rule: number for number, rule in enumerate(dict.fromkeys(clauses))}
        starts = np.cumsum([0, *sizes])
        terms = [(starts[p], level) for rule in rules for p, levels in rule for level in levels]
        # The first term belongs to no rule, so that a running count has a place before each.
        self._gene = np.array([0, *(gene for gene, _ in terms)], np.int32)
        self._level = [0.0, *(float(level) for _, level in terms)]
        lengths = [sum(len(levels) for _, levels in rule) for rule in rules]
        self._ends = np.cumsum([0, *lengths]).astype(np.int32)
        self._needed = np.array([len(rule) for rule in rules], np.int32)
        self._rule = np.repeat([rules[rule] for rule in clauses], sizes).astype(np.int32)

    def active(self, levels: Array) -> Array:
        """Which genes are active, given the level of each."""
        hits = levels[..., self._gene] == np.array(self._level, levels.dtype)
        counts = library(levels).cumsum(hits, axis=-1, dtype=np.int32)[..., self._ends]
        return (counts[..., 1:] - counts[..., :-1] == self._needed)[..., self._rule]
