"""Kill a stored sweep at random moments, resume it, and compare it with an undisturbed one.

Usage: python experiments/kills.py [KILLS]
"""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import jaxheur as jh
from jaxheur.sweeps import executors

SEEDS_PER_KILL = 2500


def sweep(out, kills):
    problem, stop = jh.problems.rastrigin(dim=10, shift=1.0), jh.Stall(400)
    options = {"seeds": SEEDS_PER_KILL * (kills + 4), "generations": 1000, "stop": stop, "out": out}
    return jh.sweep(problem, jh.PSO(), **options)


def survive(kills, folder):
    """The sweep after so many kills, each a random moment after it has got going again."""
    chooser = random.Random(0)
    for _ in range(kills):
        with subprocess.Popen([sys.executable, __file__, "--work", folder, str(kills)]) as child:
            begun = time.time_ns()
            while child.poll() is None and not written_since(folder, begun):
                time.sleep(0.01)
            time.sleep(chooser.uniform(0, 0.2))
            assert child.poll() is None, "The sweep ended before it could be killed."
            child.kill()
        assert not jh.load(folder).complete
    return sweep(folder, kills)


def written_since(folder, moment):
    """Whether a part or a checkpoint has landed, which changes the time of its folder."""
    places = (folder / "runs", folder / "checkpoints")
    return any(any(p.glob("[!.]*")) and p.stat().st_mtime_ns > moment for p in places)


def check(kills, folder):
    survivor, undisturbed = survive(kills, folder), sweep(None, kills)
    pd.testing.assert_frame_equal(survivor.table, undisturbed.table, check_exact=True)
    np.testing.assert_array_equal(survivor.x, undisturbed.x)
    np.testing.assert_array_equal(survivor.history.value, undisturbed.history.value)
    assert len(pd.read_parquet(folder / "runs", columns=["seed"])) == len(undisturbed)
    return len(survivor)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--work"]:
        executors.SLICE_SECONDS = 0.02  # So that kills also fall on checkpoints.
        sweep(sys.argv[2], int(sys.argv[3]))
    else:
        count = int(sys.argv[1]) if sys.argv[1:] else 20
        with tempfile.TemporaryDirectory() as temporary:
            runs = check(count, Path(temporary))
        print(f"After {count} kills, all {runs:,} runs are bit-equal, and none is lost or doubled.")
