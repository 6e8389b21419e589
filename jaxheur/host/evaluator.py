"""Calling a problem's functions for a search: each candidate once, and kept in its journal."""

import collections
import contextlib
import math
import time
from collections.abc import Callable, Sequence

import numpy as np

from jaxheur.core import draws
from jaxheur.core.evaluation import CONSTRAINTS
from jaxheur.engine.problem import Problem
from jaxheur.host import interrupts, rechecking
from jaxheur.host.identity import content_hash
from jaxheur.host.replay import NoisyReplay, Replay, Rows, names_of, points_of
from jaxheur.host.search import Search
from jaxheur.host.trials import has_failed, outcome_of
from jaxheur.host.untagged import drawn_by
from jaxheur.host.workers import Workers
from jaxheur.store.journal import UNKNOWN_SEARCH, Entry, Journal, Trial, latest, successes

_NOISE_STREAM = np.uint32(0xFFFFFFFF)
LOST = Trial(math.nan, None, None, "The algorithm proposed NaN.", 0.0)


class Evaluator:
    """The workers, the journal and the known results of one search."""

    def __init__(
        self, search: Search, problem: Problem, deadline: float, report: Callable[[float], None]
    ) -> None:
        self.search, self.problem, self.deadline, self.report = search, problem, deadline, report
        self.workers, self.calls = Workers(problem), 0
        self.known: dict[bytes, Trial] = {}
        self.stored: dict[bytes, Trial] = {}
        """What the journal held. Its exceptions and time-outs are not `known`, but tried again."""
        self.replay: Replay | NoisyReplay = Replay()
        self.journal: Journal | None = None
        self.tag = ""
        self.unwritten: list[Entry] = []
        self.was_interrupted: Callable[[], bool] = lambda: False

    def resume(
        self, journal: Journal, search_name: str, recheck: bool, resources: contextlib.ExitStack
    ) -> None:
        """Open the journal, and take up what it holds."""

        def check(entries: list[Entry]) -> None:
            if recheck and (known := successes(entries)):
                where = str(journal.path.parent)
                self.calls += rechecking.require_same_trials(self.problem, known, where)

        entries = resources.enter_context(journal.opened(check)).entries
        self.journal, self.stored, self.known = journal, latest(entries), successes(entries)
        self.tag = content_hash([self.search.key, search_name])[:12]
        self.was_interrupted = interrupts.watch(resources)
        names, untagged = (
            [entry.name for entry in entries if entry.search == owner]
            for owner in (self.tag, UNKNOWN_SEARCH)
        )
        inherited = drawn_by(self.search, untagged)
        if self.problem.noisy:
            self.replay = NoisyReplay(inherited + names, self.problem.space.dim)
        elif own := names + inherited:
            outcome = outcome_of([self.stored[name] for name in own], self.problem.objectives)
            best = own[rechecking.ranks(self.problem, outcome).argmin()]
            self.replay = Replay(names, inherited, best, self.stored)

    def advance(self) -> None:
        """One generation, or as much of it as is started before the deadline."""
        search, done = self.search, len(self.search.trials)
        keys = self.noise_keys(done, len(search.propose()))
        names, replayed = self._with_stored(keys)
        called = self._evaluate(names, replayed, keys)
        evaluations, reused = [], []
        for row in range(len(search.proposed)):
            name = names.get(row)
            found = LOST if name is None else self.known.get(name, self.stored.get(name))
            if found is None:  # The deadline passed before its turn.
                break
            evaluations.append(found)
            reused.append(name is not None and row not in called)
        if evaluations:
            self.require_success(evaluations)
            self.require_constraints(evaluations)
            outcome = outcome_of(evaluations, self.problem.objectives, search.trials.outcome)
            search.absorb(outcome, **details_of(evaluations, reused))
            self.report(done + len(evaluations))
        # Stored evaluations cost no time, so the time limit does not cut their replay short.
        search.done |= not evaluations or (self.is_late() and not self.replay.remains)

    def _with_stored(self, keys: np.ndarray | None) -> tuple[Rows, set[int]]:
        """The name of each row to evaluate, and the rows that this search has stored already."""
        search = self.search
        proposed = names_of(search.proposed, keys)
        wanted = {row: name for row, name in enumerate(proposed) if not search.lost[row]}
        last = len(search.trials) + len(proposed) >= int(search.setup.evaluations)
        names, replayed = self.replay.take(wanted, search.rereading, last)
        if rows := [row for row in names if names[row] != wanted[row]]:
            values, _ = points_of([names[row] for row in rows], search.space.dim)
            search.substitute(np.array(rows), values)
        return names, replayed

    def _evaluate(self, names: Rows, replayed: set[int], keys: np.ndarray | None) -> set[int]:
        """Call for each name that is not known yet. Returns the rows that were called for."""
        done, waiting = len(self.search.trials), collections.defaultdict(list)
        for row, name in names.items():
            if name not in self.known:
                waiting[name].append(row)
        repeats = (n for row, n in names.items() if n not in waiting and row not in replayed)
        self.write([Entry(name, self.known[name], self.tag) for name in repeats])

        def may_start(row: int) -> bool:
            # The very first candidate is always evaluated, so that there is a result.
            return done + row == 0 or not self.is_late()

        fresh = [rows[0] for rows in waiting.values()]
        called: set[int] = set()
        for finished in self.workers.evaluate(self.search.proposed, keys, fresh, may_start):
            if self.was_interrupted():
                raise KeyboardInterrupt
            self.known |= {names[row]: evaluation for row, evaluation in finished.items()}
            self.write(
                [
                    Entry(names[row], evaluation, None if row in replayed else self.tag)
                    for first, evaluation in finished.items()
                    for row in waiting[names[first]]
                ]
            )
            called.update(finished)
            self.calls += len(finished)
            self.report(done + len(called))
        return called

    def write(self, entries: list[Entry]) -> None:
        if self.journal is None or not entries:
            return
        self.unwritten += entries
        # Nothing is written before the first success, so a broken objective can be corrected.
        if self.journal.entries or any(entry.evaluation.error is None for entry in entries):
            self.journal.append(self.unwritten)
            self.unwritten = []

    def require_success(self, evaluations: Sequence[Trial]) -> None:
        """Raise the first error if these are the first evaluations, and all have failed."""
        error = self.workers.first_error
        if error and not self.search.trials.blocks and all(map(has_failed, evaluations)):
            error.add_note("The whole first population failed; this was the first.")
            raise error

    def require_constraints(self, evaluations: Sequence[Trial]) -> None:
        """Raise unless all but the failed ones have the same kinds of constraint."""
        earlier = self.search.trials.outcome
        for role in CONSTRAINTS:
            given = {getattr(trial, role) is not None for trial in evaluations}
            is_expected = True in given if earlier is None else getattr(earlier, role) is not None
            odd = (t for t in evaluations if (getattr(t, role) is not None) != is_expected)
            if any(not (is_expected and has_failed(trial)) for trial in odd):
                raise ValueError(
                    f"The objective returned an {role} for some candidates and none for others. "
                    "Return it every time, and NaN in it where an evaluation fails."
                )

    def is_late(self) -> bool:
        return time.monotonic() > self.deadline

    def noise_keys(self, done: int, count: int) -> np.ndarray | None:
        """The words of a key for each evaluation of a noisy objective."""
        if not self.problem.noisy:
            return None
        numbers = np.arange(done, done + count, dtype=np.uint32)
        return np.stack(draws.threefry(self.search.key, (numbers, _NOISE_STREAM)), axis=1)


def details_of(trials: Sequence[Trial], reused: Sequence[bool]) -> dict[str, np.ndarray]:
    """The further columns of these trials in a search's table."""
    *_, errors, seconds, info = zip(*trials, strict=True)
    return {
        "error": np.array(errors, object),
        "seconds": np.array(seconds),
        "reused": np.array(reused),
        "info": np.array(info, object),
    }
