"""`SurrogateSearch` in NumPy: any number of candidates at any time, with nothing to compile."""

import dataclasses
import functools
import threading
from collections.abc import Container

import numpy as np
import threadpoolctl

from jaxheur.algorithms.gaussian_process import Features
from jaxheur.algorithms.offspring import Sampler
from jaxheur.algorithms.surrogate import Evidence, SurrogateSearch
from jaxheur.core.domain import Domain
from jaxheur.host.replay import names_of
from jaxheur.spaces import Space

MOST_PICKS = 32
"""More candidates than this come from several pools."""

_lock = threading.Lock()
_thread_pools = functools.cache(threadpoolctl.ThreadpoolController)


@dataclasses.dataclass
class Screening:
    """The model of one search, which each new evaluation moves a little."""

    space: Domain
    model: np.ndarray
    fitted_to: int = 0
    """How many evaluations there were when it last moved."""

    @classmethod
    def of(cls, space: Domain) -> "Screening":
        return cls(space, np.zeros(space.dim + 1))

    @functools.cached_property
    def _features(self) -> Features:
        return Features(self.space)

    def picks(
        self,
        algorithm: SurrogateSearch,
        random: np.random.Generator,
        count: int,
        progress: float,
        *,
        values: np.ndarray,
        cost: np.ndarray,
        pending: np.ndarray,
        seen: Container[bytes],
        told: int,
    ) -> np.ndarray:
        """Genomes to evaluate, given the `values` and `cost` of the best of `told` evaluations.

        They avoid the `pending` values, and those whose names have been `seen`.
        """
        space, sampler = self.space, Sampler(random.random, random.standard_normal)
        best = np.argsort(cost, kind="stable")[: algorithm.memory]
        if not len(best):
            # With nothing known the picks are blind, and any point will do to start from.
            values = space.values(np.asarray(space.centre)[None])
            cost, best = np.full(1, np.inf), np.zeros(1, int)
        picked, taken = np.zeros((0, space.dim)), set(names_of(pending))

        def is_seen(pool: np.ndarray) -> np.ndarray:
            return np.array([name in seen or name in taken for name in names_of(pool)])

        # BLAS's threads would spin against the workers, and could change the rounding.
        with _lock, _thread_pools().limit(limits=1, user_api="blas"), np.errstate(all="ignore"):
            while len(picked) < count:
                rows = np.concatenate([values[best], pending[-algorithm.memory :]])
                evidence = Evidence(
                    x=space.genes(rows) if isinstance(space, Space) else rows,
                    cost=np.append(cost[best], np.full(len(rows) - len(best), np.inf)),
                    known=np.arange(len(rows)) < len(best),
                    is_seen=is_seen,
                )
                x, self.model = algorithm._screened(
                    sampler,
                    self._features,
                    evidence,
                    self.model,
                    news=max(told - self.fitted_to, 0),
                    count=min(count - len(picked), MOST_PICKS),
                    progress=progress,
                )
                self.fitted_to, picked = told, np.concatenate([picked, x])
                pending = np.concatenate([pending[-algorithm.memory :], space.values(x)])
                taken.update(names_of(pending[-len(x) :]))
        return picked
