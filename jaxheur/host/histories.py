"""The history of a search on the host, worked out from its trials."""

import numpy as np

from jaxheur.engine import ranking
from jaxheur.engine.history import BEST, POPULATION, POPULATION_VALUE, Recording, Snapshot
from jaxheur.host.search import Search
from jaxheur.host.trials import padded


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
