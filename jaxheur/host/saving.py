"""A search that is under way as the contents of a file, and back."""

import dataclasses
from pathlib import Path
from typing import TypeVar, cast

import jax
import numpy as np

from jaxheur import algorithms as built_in_algorithms  # noqa: F401  (so that they are known by name)
from jaxheur.core.algorithm import Algorithm
from jaxheur.core.domain import Domain
from jaxheur.core.evaluation import CONSTRAINTS, Evaluation
from jaxheur.core.struct import Struct
from jaxheur.engine.budget import Budget
from jaxheur.engine.history import Recording
from jaxheur.engine.problem import Problem, SpaceLike
from jaxheur.engine.setup import Setup
from jaxheur.engine.stopping import Stops
from jaxheur.host.ask_tell_state import AskTellState, told_problem
from jaxheur.host.dispatch import Dispatch, Ticket
from jaxheur.host.search import Search, hosting, prepare_hosted
from jaxheur.host.trials import Trials, trials_of
from jaxheur.spaces import Box, Choice, Space
from jaxheur.store import codec
from jaxheur.store.archives import Groups, Header, as_damage, read_archive, refilled, write_archive
from jaxheur.store.journal import Trial

T = TypeVar("T")


class SearchHeader(Header):
    """The settings of a search, as `codec` writes them, and where it stands."""

    format: str = "jaxheur search"
    version: int = 2
    space: dict[str, object]
    space_is_complete: bool
    algorithm: dict[str, object]
    stop: list[object]
    budget: dict[str, int]
    history: dict[str, object]
    maximize: bool | list[bool]
    reference: list[float] | None = None
    constrained: bool
    noisy: bool = False
    optimum: float | None
    tolerance: float
    asked: bool
    done: bool
    is_default: bool = False
    given: int = 0
    fitted_to: int = 0


def save(path: Path, saved: AskTellState) -> None:
    """Write everything that `load` needs, but for the user's own code."""
    search, setup, trials = saved.search, saved.search.setup, saved.search.trials
    space = codec.space_data(search.space)
    header = SearchHeader(
        space=space,
        space_is_complete=codec.is_complete(space)
        and _outline(codec.space_from_data(space)) == _outline(search.space),
        algorithm=codec.to_data(setup.algorithm),
        stop=codec.to_data(list(setup.rules)),
        budget=saved.budget.given,
        history=dataclasses.asdict(saved.recording),
        maximize=list(setup.directions) if setup.directions else setup.sign < 0,
        reference=list(reference)
        if (reference := search.goals and search.goals.reference)
        else None,
        constrained=saved.problem.constrained,
        noisy=setup.reviews is not None,
        optimum=None if np.isnan(setup.optimum) else float(setup.optimum),
        tolerance=float(setup.tolerance),
        asked=saved.asked,
        done=search.done,
        is_default=search.is_default,
        given=search.given,
        fitted_to=search.screening.fitted_to if search.screening else 0,
    )
    if search.run is None:  # The first proposal holds x0, which is then needed no more.
        search.planned()
    out, told = list(saved.dispatch.out), saved.dispatch.inbox
    write_archive(
        path,
        header,
        search={"key": search.key, "starts": search.starts, "bests": search.bests},
        lost={"rows": np.flatnonzero(search.lost)},
        hints=dict(setup.hints),
        measured={
            name: np.stack([m[name] for m in search.measured])
            for name in next(iter(search.measured), ())
        },
        trials={name: trials.column(name) for name in next(iter(trials.blocks), ())},
        run=jax.tree.leaves(search.run),
        pending=jax.tree.leaves(search.pending),
        screening={"model": search.screening.model} if search.screening else {},
        out=_columns(out),
        told=_columns(told) | _outcome_columns(saved.dispatch, told),
    )


def load(
    path: Path, space: SpaceLike | None, algorithm: Algorithm | None, stop: Stops
) -> AskTellState:
    """The inverse of `save`. What a file cannot hold must be given, and is checked against it."""
    header, arrays = read_archive(path, SearchHeader)
    complete = {
        "space": space is not None or header.space_is_complete,
        "algorithm": algorithm is not None or codec.is_complete(header.algorithm),
        "stop": stop is not None or codec.is_complete(header.stop),
    }
    if lacking := [f"{name}=" for name, known in complete.items() if not known]:
        raise ValueError(
            f"A saved search holds no code or objects, so loading {path} needs "
            f"{' and '.join(lacking)}, as the search was given."
        )
    with as_damage(path, LookupError, TypeError, AttributeError):
        problem = told_problem(
            codec.space_from_data(header.space) if space is None else space,
            header.constrained,
            objectives=np.size(header.maximize),
            maximize=header.maximize,
            reference=header.reference,
            noisy=header.noisy,
            optimum=header.optimum,
            tolerance=header.tolerance,
            hints=arrays["hints"],
        )
        budget = Budget.of(header.budget.get("generations"), header.budget.get("evaluations"))
        algorithm = algorithm or Algorithm.build(codec.from_data(header.algorithm), "algorithm")
        algorithm = _filled(algorithm, header.algorithm)
        stop = codec.from_data(header.stop) if stop is None else stop
        setup = prepare_hosted(problem, algorithm, budget, stop=stop)
        # A default that holds the user's code is in no file, so it is compared as it is now.
        ran = codec.to_data(setup.algorithm)
        own_code = {k: ran.get(k) for k, v in header.algorithm.items() if not codec.is_complete(v)}
        for name, now, then in (
            ("space", codec.space_data(problem.space), header.space),
            ("algorithm", codec.settings_data(algorithm) | own_code, header.algorithm),
            ("stop", codec.to_data(list(setup.rules)), header.stop),
        ):
            if now != then:
                raise ValueError(f"{name} differs from the search's in {path}, which was {then}.")
        search = _search(problem, setup, header, arrays)
        recording = Recording(**codec.from_data(header.history))
        dispatch = Dispatch(search, [*_tickets(arrays["out"]), *_tickets(arrays["told"])])
        return AskTellState(problem, dispatch, budget, recording, header.asked)


def _columns(tickets: list[Ticket]) -> dict[str, object]:
    return {"values": [t.values for t in tickets], "row": np.array([t.row for t in tickets], int)}


def _outcome_columns(dispatch: Dispatch, told: list[Ticket]) -> dict[str, object]:
    columns = dispatch.outcome(told)._asdict() if told else {}
    return {name: column for name, column in columns.items() if column is not None}


def _tickets(columns: dict[str, np.ndarray]) -> list[Ticket]:
    rows = columns["row"].tolist() if columns else []
    trials: list[Trial | None] = [None] * len(rows)
    if "value" in columns:
        trials = [*trials_of(Evaluation(columns["value"], *map(columns.get, CONSTRAINTS)))]
    return [Ticket(*each) for each in zip(columns.get("values", ()), rows, trials, strict=True)]


def _search(problem: Problem, setup: Setup, header: SearchHeader, arrays: Groups) -> Search:
    key, starts, bests = (arrays["search"][name] for name in ("key", "starts", "bests"))
    space, columns = problem.space, arrays["measured"]
    measured = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    trials = Trials(space, [arrays["trials"]] if len(bests) else [])
    search = Search(
        space,
        setup,
        key,
        starts,
        trials,
        bests=bests.tolist(),
        measured=measured,
        goals=problem.goals,
        given=header.given,
        is_default=header.is_default,
    )
    if search.screening and arrays["screening"]:
        [search.screening.model] = refilled([search.screening.model], arrays["screening"])
        search.screening.fitted_to = header.fitted_to
    run, pending = search.layout()
    with hosting():
        search.state, search.done = refilled(run, arrays["run"]), header.done
        if header.asked or arrays["pending"] or run is None:
            search.pending = refilled(pending, arrays["pending"])
            rows = np.arange(setup.algorithm.population)
            search.lost = np.isin(rows, arrays["lost"].get("rows", ()))
    return search


def _filled(node: T, stored: object) -> T:
    """An algorithm with the defaults that the search ran with, which may not be today's."""
    if isinstance(node, tuple) and isinstance(stored, dict):
        items = stored.get("$tuple", ())
        return cast(T, tuple(map(_filled, node, items))) if len(items) == len(node) else node
    if not isinstance(node, Struct) or not isinstance(stored, dict):
        return node
    given = node.settings()
    changes = {name: _filled(value, stored.get(name)) for name, value in given.items()}
    for name in (node._rules.keys() - given.keys()) & stored.keys():
        if codec.is_complete(stored[name]):
            changes[name] = codec.from_data(stored[name])
    return node.replace(**changes)


def _outline(space: Domain) -> object:
    """The containers in a space's candidates, which JSON may change, as it does a dict's keys."""
    if not isinstance(space, Space):
        return jax.tree.structure(space.candidate(np.zeros(space.dim)))
    forms = [part.form for part in space.genome.parts]
    boxes = [p.read(np.zeros(p.size), 0) for p in space.genome.parts if p.kind is Box]
    return jax.tree.structure([*(f.options for f in forms if isinstance(f, Choice)), *boxes])
