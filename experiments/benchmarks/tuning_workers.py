"""Eight workers and calls whose lengths vary tenfold: by generations, and asynchronously.

    python experiments/benchmarks/tuning_workers.py [--quick]

The calls sleep, so the workers need no cores of their own. They are busy for the sum of the
sleeps, out of eight times the span from the first call's start to the last one's end.
"""

import argparse
import time

import joblib
import numpy as np
from timing import print_header, print_row

import jaxheur as jh

WORKERS = 8
SPACE = {
    "rate": jh.Real(1e-6, 1, log=True),
    "decay": jh.Real(1e-6, 1, log=True),
    "dropout": jh.Real(0, 0.8),
    "depth": jh.Int(1, 12),
    "kind": jh.Choice(["a", "b", "c"]),
}


def model_loss(p):
    rate, decay = np.log10(p["rate"]) + 3, np.log10(p["decay"]) + 4
    shape = (p["dropout"] - 0.2) ** 2 * 5 + (p["depth"] - 7) ** 2 / 20 + (p["kind"] != "b") / 2
    return np.log1p(rate**2 + (rate + decay) ** 2 / 4) + shape


def rosenbrock(x):
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


TASKS = {"Mixed, 5 parameters": (model_loss, SPACE), "Rosenbrock-3": (rosenbrock, [(-5, 5)] * 3)}


def measured(function, space, asynchronous, evaluations, shortest, seed):
    """The busy share, the seconds and the best value of one search."""

    def objective(candidate):
        began = time.time()
        time.sleep(shortest * np.random.default_rng().uniform(1, 10))
        return jh.Evaluation(function(candidate), info={"began": began, "ended": time.time()})

    wrapped = jh.PythonObjective(objective, n_jobs=WORKERS, asynchronous=asynchronous)
    trials = jh.minimize(wrapped, space, key=seed, evaluations=evaluations).trials
    span = trials["ended"].max() - trials["began"].min()
    busy = (trials["ended"] - trials["began"])[~trials["reused"]].sum() / WORKERS
    return busy / span, span, trials["value"].min()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a smoke test")
    quick = parser.parse_args().quick
    tasks, sizes, seeds = (list(TASKS)[:1], (16, 1e-3), 1) if quick else (TASKS, (200, 0.04), 5)
    print_header("Median", "Busy", "Seconds", "Best value")
    with joblib.parallel_config("threading" if quick else "loky"):
        for task in tasks:
            for asynchronous in (False, True):
                runs = [measured(*TASKS[task], asynchronous, *sizes, seed) for seed in range(seeds)]
                busy, seconds, value = np.median(runs, axis=0)
                label = f"{task}, {'asynchronous' if asynchronous else 'by generations'}"
                print_row(label, f"{busy:.0%}", f"{seconds:.1f}", f"{value:.1g}")


if __name__ == "__main__":
    main()
