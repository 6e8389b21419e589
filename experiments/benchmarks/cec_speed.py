"""experiments/cec2022.toml with DE alone, beside minionpy's L-SHADE on its C++ CEC functions.

jaxheur is timed as a whole command, with an empty compilation cache. The peer makes a few of the
same runs, which are scaled up and credited with every core. It is timed in two ways: under the
protocol's stop rule, which takes a Python callback, and in its own benchmark driver, which never
leaves C++ and ends a run when its population has converged. --quick shrinks all three.
"""

import argparse
import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import minionpy
import numpy as np
from minionpy import minionpycpp
from timing import print_header, print_row, seconds, start

import jaxheur as jh
from jaxheur.sweeps.cores import cores

EXPERIMENT = Path(__file__).parents[1] / "cec2022.toml"


def de_alone(data, quick):
    """The text of the experiment file for this data, without the other algorithms."""
    text = re.sub(r"\[algorithms\.(?!de\])\w+\]", "", EXPERIMENT.read_text())
    text = text.replace('"input_data"', json.dumps(str(data.absolute()), ensure_ascii=False))
    return text.replace("200_000", "2000").replace("seeds = 30", "seeds = 2") if quick else text


def whole_command(text):
    """Its seconds, and the errors of each function's runs."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (experiment := folder / "cec2022.toml").write_text(text, encoding="utf-8")
        environment = os.environ | {"JAXHEUR_CACHE": str(folder / "cache")}
        command = [sys.executable, "-m", "jaxheur", "run", experiment, "--out", folder / "runs"]
        time = seconds(
            lambda: subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)
        )
        table = jh.load(folder / "runs").table
        return time, [errors.to_numpy() for _, errors in table.groupby("function")["error"]]


def lshade_error(function, dim, evaluations, target, seed):
    """One run under the protocol, through the C++ bindings, which skip minionpy's wrappers."""
    problem = minionpy.CEC2022Functions(function, dim)
    run = minionpycpp.LSHADE(
        lambda points, _: problem.cpp_func(points),
        problem.bounds,
        callback=lambda best: best.fun - problem.f_opt <= target,
        maxevals=evaluations,
        seed=seed,
        options={"x_tol": -1.0},  # The protocol has no other reason to stop.
    )
    return run.optimize().fun - problem.f_opt


def own_driver(runs, dim, evaluations):
    with silenced():
        minionpy.benchmark(
            "cec", runs, dim, "LSHADE", year=2022, max_evals=evaluations, dump_results=False
        )


@contextlib.contextmanager
def silenced():
    """Hides the progress bar, which C++ writes past `sys.stdout`."""
    sys.stdout.flush()
    kept = os.dup(1)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 1)
    try:
        yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the organisers' input_data folder")
    parser.add_argument("--peer-runs", type=int, default=5, help="on each function; 30 is all")
    parser.add_argument("--quick", action="store_true")
    given = parser.parse_args()
    text = de_alone(given.data, given.quick)
    settings = tomllib.loads(text)
    [suite] = settings["problems"]
    functions, target = suite["each"]["function"], settings["stop"]["error"]
    sizes, sample = (suite["dim"], settings["evaluations"]), min(given.peer_runs, settings["seeds"])
    scale = settings["seeds"] / sample / cores()

    start()
    ours, our_errors = whole_command(text)
    peer_errors = []

    def under_the_protocol():
        for function in functions:
            peer_errors.append([lshade_error(function, *sizes, target, s) for s in range(sample)])

    times = {
        "jaxheur DE, whole command": ours,
        "minionpy L-SHADE, same stop rule": seconds(under_the_protocol) * scale,
        "minionpy L-SHADE, its C++ driver": seconds(lambda: own_driver(sample, *sizes)) * scale,
    }
    print_header("Library", f"{len(functions) * settings['seeds']} runs", "Times jaxheur's")
    for name, time in times.items():
        print_row(name, f"{time:.1f} s", f"{time / ours:.1f}")
    print_header("Function", "DE's median error", f"L-SHADE's, of {sample} runs")
    for function, *errors in zip(functions, our_errors, peer_errors, strict=True):
        medians = (np.median(np.where(np.less_equal(e, target), 0, e)) for e in errors)
        print_row(function, *(f"{median:.3g}" for median in medians))
