"""Tuning an algorithm's settings by a race, which ends in a test against the start."""

import contextlib
import dataclasses
import functools
from collections.abc import Sequence

import numpy as np
import pandas as pd

from jaxheur.analysis import elimination
from jaxheur.api.racing import FIRST_INSTANCES, Racing
from jaxheur.api.runs import Runs
from jaxheur.api.sweep import sweep
from jaxheur.core.algorithm import Algorithm
from jaxheur.core.checks import whole
from jaxheur.core.precision import using
from jaxheur.core.progress_bar import progress_bar
from jaxheur.core.text import printable
from jaxheur.engine.keys import KeyLike, key_words
from jaxheur.engine.setup import checked_algorithm, spec_of
from jaxheur.engine.stopping import Stops
from jaxheur.store import codec
from jaxheur.store.files import File
from jaxheur.store.races import Outcome, RaceFolder
from jaxheur.sweeps.candidates import Candidate, Proposer
from jaxheur.sweeps.request import Count, Problems, Request, named_problems
from jaxheur.sweeps.sampling import Settings, generator, settings_space
from jaxheur.sweeps.series import series

TEST_SHARE = 0.15
FEWEST_PAIRS = 10
MOST_RUNS = 10_000_000


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Race:
    """What a race found.

    Attributes:
        algorithm: The winner, if the test showed that it is better, and else the start.
        improved: Whether it is the winner.
        table: Every candidate, best first: its number, which is 0 for the start, its settings,
            its first and last round, its runs, and its mean rank among its last rivals.
        test: The runs of the "winner" and the "start", on seeds that the race did not use.
        verdict: The test's result in words.
    """

    algorithm: Algorithm
    improved: bool
    table: pd.DataFrame
    test: Runs
    verdict: str

    def __repr__(self) -> str:
        return f"{self.verdict}\n{printable(repr(self.algorithm))}"


def race(
    problems: Problems,
    algorithm: Algorithm,
    space: Settings,
    *,
    runs: int,
    evaluations: Count,
    key: KeyLike = 0,
    test: Problems | None = None,
    stop: Stops = None,
    precision: str | None = None,
    out: File | None = None,
    executor: object = None,
    progress: bool | None = None,
) -> Race:
    """Search for better settings of an algorithm by iterated racing.

    Args:
        problems: Those to train on: one, a list, or a dict by name.
        algorithm: The start. It keeps the settings that are not in `space`.
        space: A `Real`, `Int` or `Choice` for each setting, under the keys of a `grid`.
        runs: The most runs in all, of which the last test has 15%.
        evaluations: The budget of each run, or a function from a problem to it.
        key: A JAX key or a seed.
        test: The problems of the last test. By default, `problems`.
        stop: Rules that end a run sooner.
        precision: As for `sweep`.
        out: A folder to store the race in. The same call resumes it.
        executor: As for `sweep`.
        progress: Whether to show a progress bar. By default, on a terminal.
    """
    training, space = named_problems(problems), settings_space(space)
    testing = training if test is None else named_problems(test)
    runs = whole("runs", runs, most=MOST_RUNS)
    test_seeds = _test_seeds(runs, len(testing))
    # Made now, so that a fault in any problem shows before the first run.
    request, _ = (
        Request.of(
            each,
            checked_algorithm(algorithm),
            evaluations=evaluations,
            stop=stop,
            precision=precision,
        )
        for each in (training, testing)
    )
    rng = generator(key)
    with using(request.precision):
        specs = [spec_of(training[name], algorithm, b) for name, b in request.budgets.items()]
    proposer = Proposer(algorithm, space, specs, rng)
    asked = {
        "problems": list(training),
        "algorithm": codec.settings_data(algorithm),
        "space": codec.space_data(space),
        "runs": runs,
        "evaluations": [budget.evaluations for budget in request.budgets.values()],
        "key": np.asarray(key_words(key)).tolist(),
        "test": list(testing),
        "precision": request.precision,
        "stop": codec.to_data(list(request.rules)),
    }
    swept = functools.partial(
        sweep, evaluations=evaluations, stop=stop, executor=executor, progress=False
    )
    with contextlib.ExitStack() as stack:
        folder = None if out is None else stack.enter_context(RaceFolder(out).writing(asked))
        report = stack.enter_context(progress_bar(runs, "runs", progress))
        sizes: list[int] = []

        def step(alive: Sequence[Candidate], names: list[str], seeds: range) -> np.ndarray:
            done = swept(
                {name: training[name] for name in names},
                {"candidate": proposer.base},
                grid=[candidate.settings for candidate in alive],
                seeds=seeds,
                history=False,
                # Runs that reach a suite's last target tie.
                targets=False if request.targets is None else [request.targets.min()],
                out=folder.step(len(sizes) + 1) if folder else None,
            )
            sizes.append(len(done))
            report(sum(sizes))
            return elimination.scores_of(done._study)

        racing = Racing(proposer, step, list(training), rng)
        with series(request.precision, {training[n]: o for n, o in request.objectives.items()}):
            winner = racing.winner(runs - 2 * test_seeds * len(testing)).algorithm
        tested = swept(
            testing,
            {"start": algorithm, "winner": winner},
            seeds=racing.fresh_seeds(test_seeds),
            precision=precision,
            out=folder.test if folder else None,
        )
        improved, verdict = _verdict(tested)
        table = racing.table()
        tested._source.race = outcome = _outcome(verdict, table)
        if folder:
            folder.finish(outcome)
    return Race(winner if improved else algorithm, improved, table, tested, verdict)


def _test_seeds(runs: int, problems: int) -> int:
    """How many seeds each problem has in the last test."""
    seeds = max(int(TEST_SHARE * runs / 2) // problems, -(-FEWEST_PAIRS // problems))
    if runs < (least := 2 * -(-FEWEST_PAIRS // problems) * problems + 8 * FIRST_INSTANCES):
        raise ValueError(
            f"runs={runs} is too few for a race and a test on {problems} problems. Give at least "
            f"{least}, and better some thousands."
        )
    return seeds


def _verdict(tested: Runs) -> tuple[bool, str]:
    [row] = tested.compare(baseline="start", by=[]).itertuples()
    counts = f"{row.wins} wins, {row.ties} ties and {row.losses} losses, p = {row.p_value:.2g}"
    if row.better == "winner":
        return True, f"On fresh seeds the winner is better than the start: {counts}."
    return False, f"The start stays, since on fresh seeds the winner is no better: {counts}."


def _outcome(verdict: str, table: pd.DataFrame) -> Outcome:
    def cell(value: object) -> object:
        return (
            None
            if isinstance(value, float) and value != value
            else codec.label(codec.settings_data(value))
        )

    records = table.to_dict("records")
    candidates = [{name: cell(value) for name, value in row.items()} for row in records]
    return Outcome(verdict=verdict, candidates=candidates)
