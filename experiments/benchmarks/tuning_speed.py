"""What the search itself costs beside Optuna and pymoo, and a vmapped network beside Optuna.

python experiments/benchmarks/tuning_speed.py [--quick]
"""

import argparse
import runpy
import statistics
from pathlib import Path

import jax
import numpy as np
import optuna
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.algorithms.soo.nonconvex.pso import PSO
from pymoo.core.problem import Problem
from timing import machine, print_header, print_row, seconds
from tuning_quality import study_of

import jaxheur as jh

DIM, POPULATION = 10, 50
NETWORK = runpy.run_path(Path(__file__).parents[1] / "examples" / "tune_network.py")


def rastrigin(x):
    return np.sum((x - 1) ** 2 + 10 - 10 * np.cos(2 * np.pi * (x - 1)), axis=-1)


def print_times(name, theirs, ours, scale=1):
    """Ours is timed twice, since its first call compiles."""
    peer, first, later = (seconds(call) * scale for call in (theirs, ours, ours))
    ratios = f"{later / peer:.3f}", f"{first / peer:.3f}"
    print_row(name, f"{peer:.3f}", f"{later:.3f}", f"{first:.3f}", *ratios)


def overhead(trials):
    """An objective that costs nothing, on the five parameters of the network example."""

    def objective(settings):
        return sum(np.log(value + 1e-3) ** 2 for value in settings.values())

    space = NETWORK["SPACE"]
    print_times(
        f"Default tuner beside TPE, ms a candidate over {trials:,}",
        lambda: study_of(objective, space.parameters, trials, seed=0),
        lambda: jh.minimize(jh.PythonObjective(objective), space, key=0, evaluations=trials),
        scale=1000 / trials,
    )


def ask_tell(name, peer, algorithm, generations):
    def theirs():
        problem = Problem(n_var=DIM, n_obj=1, xl=-5.0, xu=5.0)
        search = peer(pop_size=POPULATION)
        search.setup(problem, termination=("n_gen", generations), seed=0)
        for _ in range(generations):
            candidates = search.ask()
            candidates.set("F", rastrigin(candidates.get("X"))[:, None])
            search.tell(infills=candidates)

    def ours():
        box, sized = jh.Box(-5, 5, dim=DIM), algorithm(population=POPULATION)
        search = jh.AskTell(box, sized, key=0, generations=generations)
        while not search.done:
            search.tell(rastrigin(np.array(search.ask())))
        search.result()

    print_times(f"Ask/tell {name} beside pymoo, s for {generations:,} generations", theirs, ours)


def network(seeds, trials):
    """Time to the loss that TPE's median run has after `trials`. Runs end at four times as many."""
    space, most = NETWORK["SPACE"].parameters, 4 * trials
    train = jax.jit(NETWORK["validation_loss"])

    def objective(settings):
        return float(train(settings))

    def theirs(seed):
        return len(study_of(objective, space, most, seed, target=target).trials)

    def ours(seed):
        options = {"key": seed, "evaluations": most, "stop": jh.Target(target)}
        return jh.solve(NETWORK["PROBLEM"], jh.SurrogateSearch(population=8), **options).evaluations

    def measured(run):
        counts = []
        times = [seconds(lambda s=seed: counts.append(run(s))) for seed in range(seeds)]
        return statistics.median(times), statistics.median(counts)

    target = np.inf
    their_start = seconds(lambda: theirs(0))
    target = statistics.median(
        study_of(objective, space, trials, seeds + seed).best_value for seed in range(seeds)
    )
    our_first, our_again = seconds(lambda: ours(0)), seconds(lambda: ours(0))
    (peer, their_count), (later, our_count) = measured(theirs), measured(ours)
    first = later + our_first - our_again
    print_row(
        f"Network beside TPE, s to a loss of {target:.4f} ({our_count} trainings to {their_count})",
        *(f"{figure:.3f}" for figure in (peer, later, first, later / peer)),
        f"{first / (peer + their_start):.3f}",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a smoke test")
    quick = parser.parse_args().quick
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    print(machine())
    print_header("", "Peer", "jaxheur", "With compilation", "Ratio", "Ratio with compilation")
    overhead(30 if quick else 1000)
    ask_tell("GA", GA, jh.GA, 5 if quick else 1000)
    ask_tell("PSO", PSO, jh.PSO, 5 if quick else 1000)
    network(*((1, 10) if quick else (11, 100)))


if __name__ == "__main__":
    main()
