"""Iterated racing (López-Ibáñez et al. 2016): rounds of candidates, run on the same instances."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from jaxheur.analysis import elimination
from jaxheur.sweeps.candidates import Candidate, Proposer

FIRST_INSTANCES = 5
"""About how many the first step of a round has."""
FEWEST_RUNS = 100
"""Of one round."""

Step = Callable[[Sequence[Candidate], list[str], range], np.ndarray]
"""Runs candidates on some problems and seeds. Returns a row of scores for each such instance."""


@dataclasses.dataclass
class _Entry:
    """A candidate, and how it has fared."""

    number: int
    candidate: Candidate
    first_round: int
    last_round: int = 0
    runs: int = 0
    instances: int = 0
    """Those of its last round that it lasted."""
    mean_rank: float = math.nan


class Racing:
    """The rounds of a race. Each instance is a problem with a seed that is used only once."""

    def __init__(
        self, proposer: Proposer, step: Step, problems: Sequence[str], rng: np.random.Generator
    ) -> None:
        self._proposer, self._step = proposer, step
        self._problems = itertools.cycle(rng.permutation(problems).tolist())
        self._problem_count = len(problems)
        self._next_seed = int(rng.integers(2**31))
        self._entries = [_Entry(0, proposer.start, 1)]

    def fresh_seeds(self, count: int) -> range:
        """Seeds that no run has had."""
        self._next_seed += count
        return range(self._next_seed - count, self._next_seed)

    def winner(self, runs: int) -> Candidate:
        """Race within so many runs. Returns the best candidate other than the start."""
        kept = 2 + int(math.log2(len(self._proposer.start.unit)))
        rounds = max(min(kept + 2, runs // FEWEST_RUNS), 1)
        elites = self._entries[:]
        for number in range(1, rounds + 1):
            share = (runs - self._spent) // (rounds - number + 1)
            # Later candidates are more alike, so each gets more runs.
            count = max(share // (FIRST_INSTANCES + 2 * number) - len(elites), 1)
            if number == 1:
                fresh = self._proposer.spread(count)
            else:
                parents, progress = [e.candidate for e in elites], (number - 2) / max(rounds - 2, 1)
                fresh = self._proposer.near(parents, count, progress)
            entries = [_Entry(*pair, number) for pair in enumerate(fresh, len(self._entries))]
            self._entries += entries
            wanted = 1 if number == rounds else kept
            elites = self._round(number, elites + entries, share, wanted)[:kept]
        return next(entry.candidate for entry in self._standings if entry.candidate.settings)

    def table(self) -> pd.DataFrame:
        """Every candidate, best first."""
        records = [
            {
                "candidate": entry.number,
                **entry.candidate.settings,
                "first_round": entry.first_round,
                "last_round": entry.last_round,
                "runs": entry.runs,
                "mean_rank": entry.mean_rank,
            }
            for entry in self._standings
        ]
        columns = dict.fromkeys(["candidate", *self._proposer.names, *records[0]])
        return pd.DataFrame(records, columns=list(columns))

    @property
    def _standings(self) -> list[_Entry]:
        return sorted(self._entries, key=lambda e: (-e.last_round, -e.instances, e.mean_rank))

    @property
    def _spent(self) -> int:
        return sum(entry.runs for entry in self._entries)

    def _round(self, number: int, alive: list[_Entry], runs: int, wanted: int) -> list[_Entry]:
        """The survivors, best first, once only `wanted` are left or the runs are spent."""
        scores = np.zeros((0, len(alive)))
        while runs >= len(alive) and (len(alive) > wanted or not len(scores)):
            # Each step costs a sweep's set-up, so they are few: each doubles the evidence.
            names, seeds = self._instances(
                min(max(len(scores), FIRST_INSTANCES), runs // len(alive))
            )
            found = self._step([entry.candidate for entry in alive], names, seeds)
            scores, runs = np.vstack([scores, found]), runs - found.size
            for entry, rank in zip(alive, elimination.mean_ranks(scores).tolist(), strict=True):
                entry.last_round, entry.instances, entry.mean_rank = number, len(scores), rank
                entry.runs += len(found)
            staying = elimination.survivors(scores)
            alive, scores = [alive[column] for column in staying], scores[:, staying]
        return alive

    def _instances(self, most: int) -> tuple[list[str], range]:
        """The next problems in turn, with as many seeds each as `most` instances allow."""
        names = list(itertools.islice(self._problems, min(most, self._problem_count)))
        return names, self.fresh_seeds(most // len(names))
