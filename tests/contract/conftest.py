"""Every test here runs on every algorithm. A new one joins by a line in this table."""

import pytest

import jaxheur as jh

ALGORITHMS = {
    "ga": lambda **size: jh.GA(**size),
    "ga_adaptive": lambda **size: jh.GA.adaptive(**size),
    # The tests' populations are 25 and 3, and the number of islands has to divide them.
    "islands": lambda **size: jh.Islands(islands=min(5, size.get("population", 5)), **size),
    "pso": lambda **size: jh.PSO(**size),
    "pso_adaptive": lambda **size: jh.PSO.adaptive(**size),
    "restarts": lambda **size: jh.Restarts(algorithm=jh.PSO(), **size),
    "clpso": lambda **size: jh.CLPSO(**size),
    "sa": lambda **size: jh.SA(**size),
    "aco": lambda **size: jh.ACO(**size),
    "de": lambda **size: jh.DE(**size),
    "cmaes": lambda **size: jh.CMAES(**size),
    "cmaes_diagonal": lambda **size: jh.CMAES(diagonal=True, **size),
    "es": lambda **size: jh.ES(**size),
    "snes": lambda **size: jh.SNES(**size),
    "nelder_mead": lambda **size: jh.NelderMead(**size),
    "trust_region": lambda **size: jh.TrustRegion(**size),
    "coordinate_search": lambda **size: jh.CoordinateSearch(**size),
    "stages": lambda **size: jh.Stages([(jh.DE(), 0.6), (jh.NelderMead(), 0.4)], **size),
    "surrogate_search": lambda **size: jh.SurrogateSearch(**size),
    "random_search": lambda **size: jh.RandomSearch(**size),
    "grid_search": lambda **size: jh.GridSearch(**size),
}


@pytest.fixture(params=ALGORITHMS, scope="module")
def make(request):
    """Makes the algorithm under test, given its population."""
    return ALGORITHMS[request.param]
