"""Run times of the (1+1) EA on OneMax and LeadingOnes, over 10,000 seeds, beside exact theory.

Bits flip at the rate 1/n, the start is random and ties are accepted. A run time is the number of
iterations after the first evaluation.
"""

import numpy as np
import pandas as pd
from scipy.stats import binom

import jaxheur as jh

ONE_PLUS_ONE = jh.GA(population=1, crossover="none", mutation="bit_flip", survival="plus")


def onemax_theory(n):
    """The mean time of the Markov chain on the number of zeros."""
    times = np.zeros(n + 1)
    for zeros in range(1, n + 1):
        kept = binom.pmf(np.arange(zeros + 1), zeros, 1 - 1 / n)
        made = binom.pmf(np.arange(n - zeros + 1), n - zeros, 1 / n)
        fewer = np.convolve(kept, made)[:zeros]
        times[zeros] = (1 + fewer @ times[:zeros]) / fewer.sum()
    return binom.pmf(np.arange(n + 1), n, 0.5) @ times


def leading_ones_theory(n):
    """Böttcher, Doerr and Neumann (2010)."""
    p = 1 / n
    return ((1 - p) ** (1 - n) - (1 - p)) / (2 * p**2)


THEORIES = {"onemax": onemax_theory, "leading_ones": leading_ones_theory}


def compare(name, n, seeds):
    """The mean run time, the theory's, and how many standard errors they are apart."""
    theory = THEORIES[name](n)
    options = {"generations": round(20 * theory), "stop": jh.Target(error=0), "history": False}
    table = jh.sweep(getattr(jh.problems, name)(n), ONE_PLUS_ONE, seeds=seeds, **options).table
    assert (table["value"] == n).all(), "A run was cut short, which would bias the mean."
    times = table["evaluations"] - 1
    measured = {"mean": times.mean(), "standard error": times.sem(), "theory": theory}
    return {"problem": name, "n": n, **measured, "z": (times.mean() - theory) / times.sem()}


if __name__ == "__main__":
    rows = pd.DataFrame(compare(name, n, 10_000) for name in THEORIES for n in (50, 100))
    print(rows.round(2).to_string(index=False))
    raise SystemExit(int((rows["z"].abs() > 3).any()))
