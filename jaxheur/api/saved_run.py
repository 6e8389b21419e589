"""A compiled run in a folder, saved as it goes, so that the same call resumes it."""

import contextlib
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import jax
import numpy as np

from jaxheur import __version__
from jaxheur.core import backend
from jaxheur.core.precision import real
from jaxheur.core.tracing import digest
from jaxheur.engine import compiling, generation
from jaxheur.engine.keys import with_keys, without_keys
from jaxheur.engine.problem import Problem
from jaxheur.engine.single import SingleRun
from jaxheur.store.archives import RunHeader, damaged, read_archive, write_archive
from jaxheur.store.files import File, make_folder, sole_writer
from jaxheur.sweeps import callbacks

FILE_NAME = "run.zip"
SAVE_SECONDS = 2.0
LARGEST_SHARE = 0.1
"""The share of a run's time that saving it may take."""


@contextlib.contextmanager
def saving(out: File, problem: Problem, single: SingleRun) -> Iterator[Callable[[], None]]:
    """Resumes `single` from the folder, and yields a function that saves it when that is due.

    It is also saved on leaving the block, whatever the cause.
    """
    path, header = Path(out).expanduser() / FILE_NAME, _header(single)
    objective = single.setup.objective
    assert objective is not None
    asks = callbacks.need_checking(objective)
    make_folder(path.parent)
    with sole_writer(path.with_name(".run.lock"), "run"):
        if path.exists():
            stored, arrays = read_archive(path, RunHeader)
            _require_same(path.parent, stored, header)
            if asks:
                readings = callbacks.probe_readings(stored.probes)
                callbacks.require_same(problem, objective, real().name, readings, str(path.parent))
            header = stored
            try:
                _restore(single, header, arrays)
            except KeyError as error:
                raise damaged(path, error) from None
        elif asks:
            header.probes = callbacks.probes(problem, objective, real().name)
        saved, due = single.done, time.monotonic() + SAVE_SECONDS

        def save(at_once: bool = False) -> None:
            nonlocal saved, due
            if single.done > saved and (at_once or time.monotonic() > due):
                began, header.history = time.monotonic(), list(single.history)
                write_archive(path, header, _arrays(single))
                saved = single.done
                due = began + max(SAVE_SECONDS, (time.monotonic() - began) / LARGEST_SHARE)

        try:
            yield save
        finally:
            save(at_once=True)


def _header(single: SingleRun) -> RunHeader:
    setup = single.setup
    assert setup.objective is not None
    identity = {
        "precision": real().name,
        "key": digest(single.words),
        "space": digest(setup.space),
        "objective": setup.objective.function.fingerprint,
        "args": digest([setup.objective.args, setup.hints]),
        "budget": digest(setup.evaluations),
        "algorithm": type(setup.algorithm).__name__ + digest(setup.algorithm),
        "stop": digest(setup.rules),
        "x0": digest(setup.x0),
        "state": digest(single.warm),
        "history": digest([single.save_at.evaluations, setup.records_population]),
        "metrics": str({name: metric.fingerprint for name, metric in setup.metrics.items()}),
        "targets, optimum or tolerance": digest([setup.targets, setup.optimum, setup.tolerance]),
        "operators, direction or code": compiling.trace_code(setup, single.warm).fingerprint,
    }
    maker = f"jaxheur {__version__} and JAX {jax.__version__} on {backend.devices()[0].device_kind}"
    return RunHeader(identity=identity, maker=maker)


def _require_same(folder: Path, stored: RunHeader, asked: RunHeader) -> None:
    for name, value in asked.identity.items():
        if stored.identity.get(name) != value:
            makers = f" It was stored by {stored.maker}, and this is {asked.maker}."
            raise ValueError(
                f"{folder} holds another run, with a difference in its {name}. Undo the change, or "
                f"use another out=.{makers * (stored.maker != asked.maker)}"
            )


def _arrays(single: SingleRun) -> dict[str, np.ndarray]:
    assert single.run is not None
    best, taken = single.run.record.best, single.save_at.taken(single.done) + 1
    arrays = {"x": best.values, "value": best.value}
    arrays |= {f"history/{i}": rows[:taken] for i, rows in enumerate(single.history.values())}
    arrays |= {f"state/{i}": a for i, a in enumerate(jax.tree.leaves(without_keys(single.run)))}
    return {name: np.asarray(array) for name, array in arrays.items()}


def _restore(single: SingleRun, header: RunHeader, arrays: dict[str, np.ndarray]) -> None:
    like = jax.eval_shape(generation.start, single.setup, single.words, single.warm)
    shapes, structure = jax.tree.flatten(like)
    leaves = [arrays[f"state/{index}"] for index in range(len(shapes))]
    single.run = run = with_keys(jax.tree.unflatten(structure, leaves), like)
    single.done = int(run.record.generations)
    for index, name in enumerate(header.history):
        rows = arrays[f"history/{index}"]
        single.history[name] = np.zeros((len(single.save_at), *rows.shape[1:]), rows.dtype)
        single.history[name][: len(rows)] = rows
