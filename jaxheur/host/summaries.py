"""The summary and the history of a search on the host, with its points as they were told."""

import jax
import numpy as np

from jaxheur.core.pareto import compromise
from jaxheur.core.status import Status
from jaxheur.engine import ranking
from jaxheur.engine.history import BEST, FRONT, POPULATION, POPULATION_VALUE, Recording, Snapshot
from jaxheur.engine.record import INFO, Summary
from jaxheur.host.search import Search
from jaxheur.host.trials import padded, stacked_info


def summary_of(search: Search, cause: Status = Status.RUNNING) -> Summary:
    """What the run has come to. A run that is done with budget left has run out of time."""
    assert search.run is not None
    run = search.run
    if search.done and search.left > 0 and int(run.record.status) == Status.RUNNING:
        run = run.replace(record=run.record.replace(status=np.int32(cause or Status.TIME_LIMIT)))
    on_device = search.summarised(run, cause)
    summary: Summary = jax.tree.map(np.asarray, on_device)
    summary = summary._replace(evaluations=np.asarray(len(search.trials), np.int32))
    if not (search.done or cause):  # Part of its last generation may be out.
        summary = summary._replace(status=np.asarray(Status.RUNNING, np.int32))
    if search.goals:
        return _with_front_as_told(search, summary)
    # Under noise the value is a mean, so the row is found by its point alone.
    row = search.trials.nearest(summary.values, None if search.setup.reviews else summary.value)
    info = {INFO + name: np.asarray(output) for name, output in search.trials.info(row).items()}
    return summary._replace(
        values=search.trials.points(np.array([row]))[0].astype(summary.values.dtype),
        entries=summary.entries | info,
    )


def _with_front_as_told(search: Search, summary: Summary) -> Summary:
    """The summary with the front's points as the objective got them, and with its outputs."""
    rows = np.minimum(summary.entries[FRONT + "evaluation"], len(search.trials) - 1)
    front = {"x": search.trials.points(rows).astype(summary.values.dtype)}
    outputs = [
        search.trials.info(row) for row in rows[~np.isnan(summary.entries[FRONT + "violation"])]
    ]
    for name, column in stacked_info(outputs).items():
        front[INFO + name] = column.take(range(len(rows)), axis=0, mode="clip")
    picked = compromise(summary.entries[FRONT + "values"] * search.setup.signs, np.ones(1))
    entries = summary.entries | {FRONT + name: column for name, column in front.items()}
    return summary._replace(values=front["x"][picked], entries=entries)


def snapshots(search: Search, recording: Recording) -> Snapshot:
    """Snapshots that the search has not reached repeat its last generation."""
    save_at, bests, trials = search.setup.save_at(recording), search.bests, search.trials
    rows = np.minimum(save_at.generations, len(bests)) - 1
    entries: Snapshot = {BEST: np.array(bests)[rows]}
    if save_at.is_exact:
        counts = np.minimum(save_at.evaluations, len(trials))
        entries[BEST] = np.where(counts < len(trials), _bests_at(search, counts), bests[-1])
    if recording.populations:
        shape = len(bests), search.setup.algorithm.population
        for name, source in (POPULATION, "values"), (POPULATION_VALUE, "value"):
            column = padded(trials.column(source), shape[0] * shape[1])
            entries[name] = column.reshape(shape + column.shape[1:])[rows]
    names = search.measured[0] if search.measured else ()
    return entries | {name: np.stack([search.measured[r][name] for r in rows]) for name in names}


def _bests_at(search: Search, counts: np.ndarray) -> np.ndarray:
    """The best value after so many evaluations, or under noise the last mean before them."""
    setup = search.setup
    if setup.reviews:
        generations = counts // setup.algorithm.population
        return np.asarray(np.take([np.nan, *search.bests], generations, mode="clip"))
    scores = search.trials.scores()
    signed, violation = setup.sign * scores.value, ranking.violation(scores, setup.tolerance)
    usable = (signed < np.inf) & (violation is None or violation == 0)
    least = np.fmin.accumulate(np.where(usable, signed, np.nan))
    return np.asarray(setup.sign * least[counts - 1])
