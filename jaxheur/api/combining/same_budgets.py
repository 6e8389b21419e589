"""Whether the pieces of a join had the same budget on each problem."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jaxheur.analysis.study import OWN_STOPS
from jaxheur.api.combining.piece import Piece, holders, refuse
from jaxheur.api.combining.same_sweeps import manifest_of
from jaxheur.api.sources.tabled import Tabled


class _Budget(NamedTuple):
    generations: int | None
    evaluations: tuple[int, ...]
    """What its configurations were allowed. Empty if no run shows that."""

    def matches(self, other: "_Budget") -> bool:
        if self.generations and other.generations:
            return self.generations == other.generations
        return self.evaluations == other.evaluations or not (self.evaluations and other.evaluations)

    def __str__(self) -> str:
        spent = f"{' or '.join(f'{count:,}' for count in self.evaluations[:5])} evaluations"
        if not self.generations:
            return spent
        return f"{self.generations:,} generations" + f" ({spent})" * bool(self.evaluations)


def require_same_budgets(pieces: list[Piece]) -> Iterator[str]:
    """Raise if budgets differ. A table that tells none gets the others', and that is yielded."""
    shared = {name: own for name, own in holders(pieces, "problem").items() if len(own) > 1}
    budgets = {piece: _budgets(piece) for piece in {p for own in shared.values() for p in own}}
    common = {}
    for name, own in shared.items():
        first = next((piece for piece in own if any(budgets[piece][name])), own[0])
        for other in own:
            ours, theirs = budgets[first][name], budgets[other][name]
            if not ours.matches(theirs):
                mend = " If a table's runs stopped early, give from_table their evaluations=."
                refuse(
                    first,
                    other,
                    f"the budget on {name!r} is {ours} in the first and {theirs} in the second."
                    + mend * isinstance(other.source, Tabled),
                )
        common[name] = min((n for p in own for n in budgets[p][name].evaluations), default=np.nan)
    for piece in pieces:
        spent = piece.table["evaluations"]
        if isinstance(piece.source, Tabled) and spent.isna().any():
            filled = spent.fillna(piece.table["problem"].astype(object).map(common))
            if filled.count() > spent.count():
                piece.table = piece.table.assign(
                    evaluations=filled if filled.hasnans else filled.astype(np.int64)
                )
                piece.source.assumed += ("the same budget as the other runs on each problem",)
                yield (
                    f"{piece.label} tells no evaluations, so it is taken to have had the others' "
                    "budget. Give Runs.from_table evaluations= to have that checked"
                )


def _budgets(piece: Piece) -> dict[str, _Budget]:
    """By problem: the budget as it was given, or else as the runs that spent it all show it."""
    table, source = piece.table, piece.source
    cut_off = table["evaluations"].mask(table["status"].isin(OWN_STOPS))
    keys = [table[name] for name in ("problem", "algorithm", "configuration")]
    longest = cut_off.groupby(keys, observed=True).max().dropna()
    spent = longest.groupby(level="problem", observed=True).unique().to_dict()
    manifest, budgets = manifest_of(piece), {}
    for name in source.problems:
        given = manifest.problems[name].budget if manifest else {}
        allowed = source.stated[name].evaluations if isinstance(source, Tabled) else None
        allowed = given.get("evaluations", allowed)
        counts = (allowed,) if allowed else tuple(sorted(map(int, spent.get(name, ()))))
        budgets[name] = _Budget(given.get("generations"), counts)
    return budgets
