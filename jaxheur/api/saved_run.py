"""A compiled run in a folder, saved as it goes, so that the same call resumes it."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import jax
import numpy as np

from jaxheur import __version__
from jaxheur.core import backend
from jaxheur.core.precision import real
from jaxheur.core.tracing import digest
from jaxheur.engine import generation
from jaxheur.engine.outline import outline_of
from jaxheur.engine.problem import Problem
from jaxheur.engine.single import SingleRun
from jaxheur.store.archives import Groups, Header, as_damage, read_archive, refilled, write_archive
from jaxheur.store.files import File, make_folder, sole_writer
from jaxheur.store.manifest import Probe
from jaxheur.sweeps import callbacks

FILE_NAME = "run.zip"
SAVE_SECONDS = 2.0
LARGEST_SHARE = 0.1
"""The share of a run's time that saving it may take."""


class RunHeader(Header):
    """What a compiled run was started with, as hashes by argument."""

    format: str = "jaxheur run"
    version: int = 1
    identity: dict[str, str]
    maker: str
    history: Sequence[str] = ()
    """The names of its history's arrays."""
    probes: Sequence[Probe] = ()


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
            with as_damage(path, LookupError, TypeError):
                _restore(single, stored, arrays)
            header.probes, header.identity = stored.probes, stored.identity | header.identity
            if header.identity != stored.identity:  # It adopts its first callback version.
                _write(path, header, single)
        elif asks:
            header.probes = callbacks.probes(problem, objective, real().name)
        saved, due = single.done, time.monotonic() + SAVE_SECONDS

        def save(at_once: bool = False) -> None:
            nonlocal saved, due
            if single.done > saved and (at_once or time.monotonic() > due):
                began = time.monotonic()
                _write(path, header, single)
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
        "direction": str(setup.directions or setup.sign),
        "stop": digest(setup.rules),
        "x0": digest(setup.x0),
        "state": digest(single.warm),
        "history": digest([single.save_at.evaluations, setup.records_population]),
        "metrics": str({name: metric.fingerprint for name, metric in setup.metrics.items()}),
        "targets, optimum or tolerance": digest([setup.targets, setup.optimum, setup.tolerance]),
        "operators or code": outline_of(setup, single.warm).fingerprint,
    }
    if version := callbacks.version_of(setup.objective):
        identity["callback's version"] = version
    maker = f"jaxheur {__version__} and JAX {jax.__version__} on {backend.devices()[0].device_kind}"
    return RunHeader(identity=identity, maker=maker)


def _require_same(folder: Path, stored: RunHeader, asked: RunHeader) -> None:
    for name, value in asked.identity.items():
        if stored.identity.get(name, value) != value:
            makers = f" It was stored by {stored.maker}, and this is {asked.maker}."
            raise ValueError(
                f"{folder} holds another run, with a difference in its {name}. Undo the change, or "
                f"use another out=.{makers * (stored.maker != asked.maker)}"
            )


def _write(path: Path, header: RunHeader, single: SingleRun) -> None:
    header.history, taken = list(single.history), single.save_at.taken(single.done) + 1
    history = [rows[:taken] for rows in single.history.values()]
    write_archive(path, header, state=jax.tree.leaves(single.run), history=history)


def _restore(single: SingleRun, header: RunHeader, arrays: Groups) -> None:
    like = jax.eval_shape(generation.start, single.setup, single.words, single.warm)
    single.run = run = refilled(like, arrays["state"])
    single.done = int(run.record.generations)
    for index, name in enumerate(header.history):
        rows = arrays["history"][str(index)]
        single.history[name] = np.zeros((len(single.save_at), *rows.shape[1:]), rows.dtype)
        single.history[name][: len(rows)] = rows
