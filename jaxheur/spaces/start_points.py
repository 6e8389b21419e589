"""A start point of a `Space`, checked against it."""

from collections.abc import Mapping

import numpy as np

from jaxheur.core.arrays import library
from jaxheur.core.checks import is_traced
from jaxheur.core.types import Array
from jaxheur.spaces.genome import Genome
from jaxheur.spaces.parts import Path


def values_of(genome: Genome, point: object, least: Array, most: Array) -> tuple[Array, np.ndarray]:
    """The point's values, and which of them it gives. Only inactive parts may be left out."""
    _check_keys(genome, point)
    assert isinstance(point, Mapping)
    entries, fixed, pieces = genome.flattened(point), genome.values(least + genome.places), []
    for part, start in genome.leaves:
        own, label = slice(start, start + part.size), _label(part.path)
        if part.name in entries:
            pieces.append(part.values_of(label, entries[part.name], least[own], most[own]))
        else:
            pieces.append(fixed[own])
    values = library(pieces).concatenate(pieces)
    given = genome.table(lambda part: part.name in entries)
    if is_traced(values):
        needed = genome.table(lambda part: not part.clauses)
    else:
        needed = np.asarray(genome.active(genome.levels(values)))
    for gene in np.flatnonzero(needed & ~given):
        raise ValueError(
            f"x0 lacks {genome.name_at(gene)!r}. It must have exactly the keys of the active "
            f"parameters, got {point!r}."
        )
    return values, given


def _check_keys(genome: Genome, point: object) -> None:
    keys: dict[Path, list[str]] = {}
    for part in genome.parts:
        keys.setdefault(part.path[:-1], []).append(part.path[-1])
    nodes: dict[Path, object] = {(): point}
    for path, names in keys.items():
        node = nodes.get(path, {})
        if not isinstance(node, Mapping) or node.keys() - set(names):
            raise ValueError(
                f"{_label(path)} must have exactly the keys {tuple(names)}, less any that are "
                f"inactive; got {node!r}."
            )
        nodes |= {(*path, name): entry for name, entry in node.items()}


def _label(path: Path) -> str:
    return "x0" + "".join(f"[{name!r}]" for name in path)
