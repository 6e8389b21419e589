"""What each function of CEC 2017 and 2022 is made of, numbered as in the organisers' code."""

from collections.abc import Sequence
from typing import NamedTuple

from jaxheur.problems.cec_basic import (
    ackley,
    bent_cigar,
    discus,
    elliptic,
    griewank,
    griewank_rosenbrock,
    happy_cat,
    hgbat,
    katsuura,
    levy,
    levy_off_centre,
    lunacek,
    rastrigin,
    rosenbrock,
    schaffer_f6,
    schaffer_f7,
    schwefel,
    weierstrass,
    zakharov,
)
from jaxheur.problems.cec_forms import Form, Formula, Hybrid


class Definition(NamedTuple):
    """A function's components, with the reports' λ, σ and bias for each."""

    forms: Sequence[Form]
    heights: Sequence[float] = (1,)
    reaches: Sequence[float] = (1,)
    biases: Sequence[float] = range(0, 600, 100)
    unrotated: int | None = None
    """The component, if any, whose matrix the organisers' code does not use."""

    @property
    def is_hybrid(self) -> bool:
        return isinstance(self.forms[0], Hybrid)


def _hybrid(formulas: Sequence[Formula], shares: Sequence[float]) -> Hybrid:
    return Hybrid(tuple(formulas), tuple(shares))


_HYBRIDS = {
    11: _hybrid([zakharov, rosenbrock, rastrigin], [0.2, 0.4, 0.4]),
    12: _hybrid([elliptic, schwefel, bent_cigar], [0.3, 0.3, 0.4]),
    13: _hybrid([bent_cigar, rosenbrock, lunacek], [0.3, 0.3, 0.4]),
    14: _hybrid([elliptic, ackley, schaffer_f7, rastrigin], [0.2, 0.2, 0.2, 0.4]),
    15: _hybrid([bent_cigar, hgbat, rastrigin, rosenbrock], [0.2, 0.2, 0.3, 0.3]),
    16: _hybrid([schaffer_f6, hgbat, rosenbrock, schwefel], [0.2, 0.2, 0.3, 0.3]),
    17: _hybrid(
        [katsuura, ackley, griewank_rosenbrock, schwefel, rastrigin], [0.1, 0.2, 0.2, 0.2, 0.3]
    ),
    18: _hybrid([elliptic, ackley, rastrigin, hgbat, discus], [0.2] * 5),
    19: _hybrid([bent_cigar, rastrigin, griewank_rosenbrock, weierstrass, schaffer_f6], [0.2] * 5),
    20: _hybrid(
        [hgbat, katsuura, ackley, rastrigin, schwefel, schaffer_f7], [0.1, 0.1, 0.2, 0.2, 0.2, 0.2]
    ),
}

CEC2017 = {
    1: Definition([bent_cigar]),
    3: Definition([zakharov]),
    4: Definition([rosenbrock]),
    5: Definition([rastrigin]),
    6: Definition([schaffer_f7], unrotated=0),
    7: Definition([lunacek]),
    8: Definition([rastrigin]),  # The rounding that should make it non-continuous has no effect.
    9: Definition([levy_off_centre]),
    10: Definition([schwefel]),
    **{function: Definition([hybrid]) for function, hybrid in _HYBRIDS.items()},
    21: Definition([rosenbrock, elliptic, rastrigin], [1, 1e-6, 1], [10, 20, 30]),
    22: Definition([rastrigin, griewank, schwefel], [1, 10, 1], [10, 20, 30]),
    23: Definition([rosenbrock, ackley, schwefel, rastrigin], [1, 10, 1, 1], [10, 20, 30, 40]),
    24: Definition([ackley, elliptic, griewank, rastrigin], [10, 1e-6, 10, 1], [10, 20, 30, 40]),
    25: Definition(
        [rastrigin, happy_cat, ackley, discus, rosenbrock],
        [10, 1, 10, 1e-6, 1],
        [10, 20, 30, 40, 50],
    ),
    26: Definition(
        [schaffer_f6, schwefel, griewank, rosenbrock, rastrigin],
        [5e-4, 1, 10, 1, 10],
        [10, 20, 20, 30, 40],
    ),
    27: Definition(
        [hgbat, rastrigin, schwefel, bent_cigar, elliptic, schaffer_f6],
        [10, 10, 2.5, 1e-26, 1e-6, 5e-4],
        [10, 20, 30, 40, 50, 60],
    ),
    28: Definition(
        [ackley, griewank, discus, rosenbrock, happy_cat, schaffer_f6],
        [10, 10, 1e-6, 1, 1, 5e-4],
        [10, 20, 30, 40, 50, 60],
    ),
    29: Definition([_HYBRIDS[15], _HYBRIDS[16], _HYBRIDS[17]], [1, 1, 1], [10, 30, 50]),
    30: Definition([_HYBRIDS[15], _HYBRIDS[18], _HYBRIDS[19]], [1, 1, 1], [10, 30, 50]),
}

CEC2022 = {
    1: CEC2017[3],
    2: CEC2017[4],
    3: CEC2017[6],
    4: CEC2017[8],
    5: Definition([levy]),
    6: Definition([_hybrid([bent_cigar, hgbat, rastrigin], [0.4, 0.4, 0.2])]),
    7: Definition(
        [
            _hybrid(
                [hgbat, katsuura, ackley, rastrigin, schwefel, schaffer_f7],
                [0.1, 0.2, 0.2, 0.2, 0.1, 0.2],
            )
        ]
    ),
    8: Definition(
        [
            _hybrid(
                [katsuura, happy_cat, griewank_rosenbrock, schwefel, ackley],
                [0.3, 0.2, 0.2, 0.1, 0.2],
            )
        ]
    ),
    9: Definition(
        [rosenbrock, elliptic, bent_cigar, discus, elliptic],
        [1, 1e-6, 1e-26, 1e-6, 1e-6],
        [10, 20, 30, 40, 50],
        [0, 200, 300, 100, 400],
        unrotated=4,
    ),
    10: Definition(
        [schwefel, rastrigin, hgbat],
        [1, 1, 1],
        [20, 10, 10],
        [0, 200, 100],
        unrotated=0,
    ),
    11: Definition(
        [schaffer_f6, schwefel, griewank, rosenbrock, rastrigin],
        [5e-4, 1, 10, 1, 10],
        [20, 20, 30, 30, 20],
        [0, 200, 300, 400, 200],
    ),
    12: Definition(
        [hgbat, rastrigin, schwefel, bent_cigar, elliptic, schaffer_f6],
        [10, 10, 2.5, 1e-26, 1e-6, 5e-4],
        [10, 20, 30, 40, 50, 60],
        [0, 300, 500, 100, 400, 200],
    ),
}
OPTIMA_2022 = (300, 400, 600, 800, 900, 1800, 2000, 2200, 2300, 2400, 2600, 2700)
