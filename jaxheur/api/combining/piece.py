"""One sweep or table on its way into a join."""

import copy
import dataclasses
from collections.abc import Iterator
from typing import NoReturn, Self

import numpy as np
import pandas as pd

from jaxheur.api.sources.source import Source
from jaxheur.api.sources.swept import Swept


@dataclasses.dataclass(eq=False)
class Piece:
    """Copies of a source and of its rows, which the join completes."""

    source: Source
    table: pd.DataFrame
    label: str
    """What a message calls it."""

    @classmethod
    def all(cls, source: Source, table: pd.DataFrame, place: int, prefix: str) -> Iterator[Self]:
        """The pieces of the item at this place in a list, with a prefix to its algorithms."""
        names = table["algorithm"].astype("category").cat.rename_categories(prefix.__add__)
        table, start = table.assign(algorithm=names), 0
        for member in source.members:
            rows, start = table.iloc[start : start + len(member)], start + len(member)
            own = member.renamed(prefix.__add__) if isinstance(member, Swept) else copy.copy(member)
            if len(rows):
                own.grid_keys = [k for k in source.grid_keys if k in rows and rows[k].notna().any()]
                own.problems = {name: member.problems[name] for name in rows["problem"].unique()}
                if own.coarsest is None:
                    own.coarsest = np.dtype(table["value"].dtype)
            yield cls(own, rows.reset_index(drop=True), f"item {place} ({member.name})")


def refuse(one: Piece, other: Piece, cause: str) -> NoReturn:
    """Raise, since these two do not belong together."""
    raise ValueError(f"Cannot join {one.label} and {other.label}: {cause}")


def holders(pieces: list[Piece], column: str) -> dict[str, list[Piece]]:
    """For each problem or algorithm, the pieces that have runs of it, with sweeps first."""
    found: dict[str, list[Piece]] = {}
    for piece in sorted(pieces, key=lambda piece: not isinstance(piece.source, Swept)):
        for name in piece.table[column].unique():
            found.setdefault(name, []).append(piece)
    return found
