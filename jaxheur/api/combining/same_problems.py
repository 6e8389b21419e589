"""One set of facts for each problem of a join, and the refusal of those that differ."""

import dataclasses
from collections.abc import Iterator, Mapping

import numpy as np

from jaxheur.api.combining.piece import Piece, holders, refuse
from jaxheur.api.combining.same_sweeps import require_same_problem
from jaxheur.api.combining.selecting import listed
from jaxheur.api.sources.swept import Swept
from jaxheur.api.sources.tabled import ROUNDING, ZEROED, Tabled
from jaxheur.store.catalogue import ProblemFacts
from jaxheur.store.fronts import yardsticks


def shared_facts(pieces: list[Piece], doubts: list[str]) -> dict[str, ProblemFacts]:
    """The facts of all problems, by which each piece's results are then measured."""
    of_fronts = {
        piece.table["value"].equals(piece.table.get("hypervolume")): piece for piece in pieces
    }
    if len(of_fronts) > 1:
        refuse(
            of_fronts[True],
            of_fronts[False],
            "the first has hypervolumes of several objectives, and the second values of one. A "
            "table needs the column hypervolume.",
        )
    held, facts = holders(pieces, "problem"), {}
    swept = [name for name, own in held.items() if isinstance(own[0].source, Swept)]
    for name, own in held.items():
        if sweeps := [piece for piece in own if isinstance(piece.source, Swept)]:
            for other in sweeps[1:]:
                found = require_same_problem(name, sweeps[0], other)
                doubts += (f"{sweeps[0].label} and {other.label}: {doubt}" for doubt in found)
            facts[name] = _with_goals([piece.source.problems[name] for piece in sweeps])
        elif swept:
            raise ValueError(
                f"Cannot join {own[0].label}: no sweep has its problem {name!r}. They have: "
                f"{listed(swept)}. Rename it in the table, or select with Runs.from_table(table)"
                ".where(problem=[...])."
            )
        else:
            facts[name] = _of_tables(name, own)
        for piece in own:
            _require_fit(name, facts[name], own, piece)
    _require_same_cases(pieces, held)
    for piece in pieces:
        if isinstance(piece.source, Tabled):
            doubts += _complete(piece, piece.source, facts)
    _measure_fronts(pieces, held, facts)
    return facts


def _with_goals(alike: list[ProblemFacts]) -> ProblemFacts:
    """The first, with a reference or a known front that only another gives."""
    if not (goals := [facts.goals for facts in alike if facts.goals]):
        return alike[0]
    merged = dataclasses.replace(
        goals[0],
        reference=next((each.reference for each in goals if each.reference), None),
        pareto_front=next((each.pareto_front for each in goals if each.pareto_front), None),
    )
    return dataclasses.replace(alike[0], goals=merged)


def _of_tables(name: str, pieces: list[Piece]) -> ProblemFacts:
    """What any of the tables states of a problem, or else implies."""
    tables = [piece.source for piece in pieces if isinstance(piece.source, Tabled)]
    stated, own = [each.stated[name] for each in tables], [each.problems[name] for each in tables]
    directions = [*(each.maximize for each in stated), any(each.maximize for each in own)]
    valued = [each.problems[name].optimum for each in tables if "value" in each.given]
    optima = [*(each.optimum for each in stated), *(valued or [0.0])]
    return dataclasses.replace(
        next((facts for facts, each in zip(own, stated, strict=True) if each.dim), own[0]),
        maximize=next(each for each in directions if each is not None),
        optimum=next((each for each in optima if each is not None), None),
    )


def _require_fit(name: str, facts: ProblemFacts, holding: list[Piece], piece: Piece) -> None:
    """Raise if a table contradicts the facts, or needs one that is not known."""
    if not isinstance(table := piece.source, Tabled) or len(holding) == 1:
        return
    other = holding[piece is holding[0]]
    settled = {"maximize": facts.maximize, "optimum": facts.optimum, "dim": facts.space.dim}
    for what, known in settled.items():
        own = getattr(table.stated[name], what)
        if own is not None and known is not None and not np.isclose(own, known, rtol=1e-9, atol=0):
            contrast = f"{what}={known} in the first and {own} in the second"
            refuse(other, piece, f"the problem {name!r} has {contrast}.")
    if "value" not in table.given and facts.optimum is None:
        refuse(
            other,
            piece,
            f"the second has errors alone, and the optimum of {name!r} is not known. Give its "
            "Problem or its table an optimum=.",
        )
    if facts.goals and not facts.goals.reference:
        refuse(
            other,
            piece,
            f"hypervolumes on {name!r} can be compared only from one point. Give its Problem the "
            "table's as reference=.",
        )


def _require_same_cases(pieces: list[Piece], held: Mapping[str, list[Piece]]) -> None:
    """Raise if a table has cases of a problem that a sweep lacks, or only one piece has any."""
    cases = {
        piece: piece.table.groupby("problem", observed=True)["case"].unique()
        for piece in pieces
        if "case" in piece.table
    }
    for name, (first, *others) in held.items():
        for other in others:
            ours, theirs = ({*cases[p][name]} if p in cases else {0} for p in (first, other))
            if (first in cases) != (other in cases) and ours != theirs:
                refuse(first, other, f"only one has cases of the problem {name!r}.")
            is_table = isinstance(other.source, Tabled) and isinstance(first.source, Swept)
            if is_table and (strange := list(theirs - ours)):
                known = f"and the sweep has {listed(sorted(ours))}"
                refuse(first, other, f"the table has case {listed(strange)} of {name!r}, {known}.")


def _complete(piece: Piece, table: Tabled, facts: Mapping[str, ProblemFacts]) -> Iterator[str]:
    """Give a table's runs the results and columns that follow from the facts. Yields doubts."""
    problems = {name: facts[name] for name in table.problems}
    stated = {
        name: table.stated[name]._replace(maximize=own.maximize, optimum=own.optimum)
        for name, own in problems.items()
    }
    table.problems, table.stated = problems, stated
    columns, problem = table.results(), piece.table["problem"].astype(object)
    for column in dict.fromkeys(name for own in problems.values() for name in own.columns):
        known = {name: own.columns.get(column, np.nan) for name, own in problems.items()}
        columns[column] = problem.map(known)
    piece.table = piece.table.drop(columns="error", errors="ignore").assign(**columns)
    if "error" in columns:
        allowed = ROUNDING * np.abs(columns["value"]) + ZEROED
        for name in problem[(columns["error"] < -allowed) & piece.table["feasible"]][:1]:
            yield (
                f"{piece.label} has values beyond the optimum of {name!r}, "
                f"{problems[name].optimum:.10g}. Check their sign, and that they are not errors"
            )


def _measure_fronts(
    pieces: list[Piece], held: Mapping[str, list[Piece]], facts: Mapping[str, ProblemFacts]
) -> None:
    """Measure the fronts of a problem that several sweeps have against one yardstick."""
    shared = {
        name
        for name, own in held.items()
        if facts[name].goals and sum(isinstance(piece.source, Swept) for piece in own) > 1
    }
    sweeps = {piece: piece.source for piece in pieces if shared and isinstance(piece.source, Swept)}
    runs = (share for sweep in sweeps.values() for share in sweep.results.shares())
    common = yardsticks((share for share in runs if share[0].rows.problem in shared), facts)
    for piece, sweep in sweeps.items():
        piece.source = measured = sweep.measured_by(common)
        columns = measured.results.indicators()
        piece.table = piece.table.assign(**columns, value=columns["hypervolume"])
