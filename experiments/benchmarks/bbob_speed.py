"""experiments/bbob.toml from the command to the report, beside pymoo and pygmo on `ioh`.

jaxheur is timed whole, with an empty compilation cache. Each peer makes a few of the same runs,
which are scaled up and credited with every core; it draws no report. --quick shrinks both.
"""

import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from timing import print_header, print_row, seconds, start

import jaxheur as jh
from jaxheur.sweeps.cores import cores

EXPERIMENT = Path(__file__).parents[1] / "bbob.toml"
SAMPLES = {"pymoo": (3, 10, 17, 21), "pygmo": range(1, 25)}
"""The functions that each peer is timed on."""


def command_to_report(text):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "bbob.toml").write_text(text)
        environment = os.environ | {"JAXHEUR_CACHE": str(folder / "cache")}
        out = folder / "results"
        for words in (["run", folder / "bbob.toml", "--out", out], ["report", out]):
            command = [sys.executable, "-m", "jaxheur", *words]
            subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)


def warm_sweep(functions, instances, dim, evaluations):
    """The seconds of the same runs from Python, once they are compiled."""

    def call():
        problems = [jh.problems.bbob(f, dim, i) for f in functions for i in instances]
        jh.sweep(problems, [jh.GA(), jh.PSO()], evaluations=evaluations)

    call()
    return seconds(call)


def seconds_a_run(library, functions, dim, evaluations):
    """The mean over the library's GA and PSO."""
    from bbob_peers import final_error

    runs = [(f"{library} {name}", function) for name in ("GA", "PSO") for function in functions]
    return seconds(lambda: [final_error(*run, dim, 1, evaluations) for run in runs]) / len(runs)


if __name__ == "__main__":
    sys.path.append(str(EXPERIMENT.parent))
    text = EXPERIMENT.read_text()
    if "--quick" in sys.argv:
        text = text.replace("20_000", "500").replace("each.instance = [1,", "instance = 1 #")
    settings = tomllib.loads(text)
    [suite] = settings["problems"]
    functions, instances = suite["each"]["function"], suite["each"].get("instance", [1])
    sizes = suite["dim"], settings["evaluations"]
    runs = len(functions) * len(instances) * len(settings["algorithms"])

    start()
    ours = seconds(lambda: command_to_report(text)), warm_sweep(functions, instances, *sizes)
    times = {"jaxheur, command to report": ours[0], "jaxheur, compiled sweep alone": ours[1]}
    for library, sample in SAMPLES.items():
        times[f"{library}, extrapolated"] = seconds_a_run(library, sample, *sizes) * runs / cores()
    print_header("Library", f"{runs} runs", "Times command to report", "Times the sweep alone")
    for name, time in times.items():
        print_row(name, f"{time:.1f} s", *(f"{time / own:.1f}" for own in ours))
