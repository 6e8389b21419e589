"""Several sweeps and tables as one set of runs."""

import warnings
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from jaxheur.analysis.text import shown
from jaxheur.api.combining import layout
from jaxheur.api.combining.piece import Piece, refuse
from jaxheur.api.combining.same_budgets import require_same_budgets
from jaxheur.api.combining.same_problems import shared_facts
from jaxheur.api.combining.same_sweeps import require_same_algorithms
from jaxheur.api.sources.joined import Joined
from jaxheur.api.sources.source import Source
from jaxheur.store.catalogue import ProblemFacts

MOST_WARNINGS = 5


def joined(given: Sequence[Piece]) -> tuple[Source, pd.DataFrame]:
    """The source and the table of all these runs, each once. Raises if they do not match."""
    if not (pieces := [piece for piece in given if len(piece.table)]):
        return given[0].source, given[0].table
    doubts: list[str] = []
    problems = shared_facts(pieces, doubts)
    doubts += require_same_budgets(pieces)
    doubts += require_same_algorithms(pieces)
    keys = list(dict.fromkeys(key for piece in pieces for key in piece.source.grid_keys))
    table = _concatenated(pieces, keys, problems)
    source = Joined([piece.source for piece in pieces], table, problems, keys)
    if len(rows := _distinct_rows(pieces, table, keys)) < len(table):
        doubts.insert(0, f"{len(table) - len(rows):,} runs are there twice, and are counted once")
        source, table = source.select(rows), table.take(rows).reset_index(drop=True)
    # A sweep with no finished run has no rows, and is partial all the same.
    source.missing += sum(piece.source.missing for piece in given if not len(piece.table))
    for doubt in list(dict.fromkeys(doubts))[:MOST_WARNINGS]:
        warnings.warn(f"In joining runs: {doubt}.", stacklevel=3)
    return source, table.copy(deep=False)


def _concatenated(
    pieces: Sequence[Piece], keys: list[str], problems: Mapping[str, ProblemFacts]
) -> pd.DataFrame:
    tables = [_with_keys(piece, keys) for piece in pieces]
    for key in keys:
        if len({own[key].dtype.kind in "iuf" for own in tables if key in own}) > 1:
            tables = [
                own.assign(**{key: _as_text(own[key])}) if key in own else own for own in tables
            ]
    for name in ("problem", "algorithm"):
        kind = pd.CategoricalDtype([*dict.fromkeys(n for t in tables for n in t[name].unique())])
        tables = [own.assign(**{name: _recoded(own[name], kind)}) for own in tables]
    # Runs without these columns are of one case, and exact.
    usual = {"case": 0, "standard_error": 0.0}
    usual = {name: value for name, value in usual.items() if any(name in own for own in tables)}
    tables = [own.assign(**{n: v for n, v in usual.items() if n not in own}) for own in tables]
    table = pd.concat(tables, ignore_index=True)
    table["configuration"] = layout.configuration_numbers(table, keys)
    of_problems = dict.fromkeys(name for facts in problems.values() for name in facts.columns)
    return layout.in_order(table, keys, [*of_problems, *layout.SUITE])


def _recoded(column: pd.Series, kind: pd.CategoricalDtype) -> pd.Series:
    return column.astype("category").cat.set_categories(kind.categories)


def _with_keys(piece: Piece, keys: list[str]) -> pd.DataFrame:
    """Its table, in which a column with the name of a grid key holds settings and nothing else."""
    table = piece.table
    table = table.drop(columns=[key for key in keys if key in table and table[key].isna().all()])
    taken = [key for key in keys if key not in piece.source.grid_keys]
    return table.rename(columns={key: f"{key}_info" for key in taken})


def _as_text(column: pd.Series) -> np.ndarray:
    """A grid column as text, in which equal numbers are spelled alike."""
    codes, distinct = pd.factorize(column)
    numbers = pd.to_numeric(np.asarray(distinct, object), errors="coerce")
    texts = [str(a) if pd.isna(b) else shown(b, 12) for a, b in zip(distinct, numbers, strict=True)]
    return np.asarray(np.array([*texts, np.nan], object)[codes])


def _distinct_rows(pieces: Sequence[Piece], table: pd.DataFrame, keys: list[str]) -> np.ndarray:
    """The first row of each run. Raises if another row of it has another result."""
    first, value = layout.first_of_each(table, keys), table["value"].to_numpy(float)
    agrees = np.isclose(value, value[first], rtol=1e-6, atol=0, equal_nan=True)
    for row in np.flatnonzero(~agrees)[:1]:
        ends = np.cumsum([len(piece.table) for piece in pieces])
        one, other = (pieces[place] for place in ends.searchsorted([first[row], row], "right"))
        refuse(
            one,
            other,
            f"both have the run {layout.run_name(table, keys, row)}, which ends at "
            f"{value[first[row]]:.10g} in one and {value[row]:.10g} in the other. Leave it out of "
            'one with where, or name the items, as in jh.load({"old": one, "new": another}).',
        )
    return np.flatnonzero(first == np.arange(len(table)))
