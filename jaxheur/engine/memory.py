"""How much memory runs need, and the refusal of what cannot fit."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import jax
import numpy as np

from jaxheur.core import backend
from jaxheur.core.precision import real
from jaxheur.core.types import PyTree
from jaxheur.engine.history import Recording
from jaxheur.engine.setup import Setup

ARRAYS_IN_FLIGHT = 12
"""About how many population-sized arrays a generation holds at once, state and copies included."""
OWN_CGROUPS, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def elements_in_run(setup: Setup) -> int:
    """The size of the largest array in one run's generation."""
    population = setup.algorithm.population
    genes = population * setup.space.dim
    if setup.objective is None:
        return genes
    return max(genes, setup.objective.chunk(population) * setup.objective.cost_estimate.largest)


def run_bytes(setup: Setup) -> int:
    """About what one run needs while it is being advanced."""
    return ARRAYS_IN_FLIGHT * elements_in_run(setup) * real().itemsize


def tree_bytes(tree: PyTree) -> int:
    """The size of a pytree's arrays, which may be traced or abstract."""
    return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))


def history_bytes(setup: Setup, recording: Recording) -> int:
    """The size of one run's history."""
    each = 1 + recording.populations * setup.algorithm.population * (setup.space.dim + 1)
    kept = getattr(setup.algorithm, "archive", None) or setup.algorithm.population
    each += kept * len(setup.directions or ())
    measured = tree_bytes([metric.shapes for metric in setup.metrics.values()])
    return recording.count(int(setup.generations)) * (each * real().itemsize + measured)


def host_bytes() -> int:
    """The memory of this machine, or the limit of the container or job if that is lower."""
    import psutil

    return min([int(psutil.virtual_memory().total), *_cgroup_limits()])


def _cgroup_limits() -> Iterator[int]:
    """The memory limits of this process's control groups, v1 and v2, and of those above them."""
    for line in OWN_CGROUPS.read_bytes().splitlines() if OWN_CGROUPS.exists() else ():
        _, controllers, own = os.fsdecode(line).split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        # A container may see its own group as the root, with none of the folders in between.
        for group in (path := Path(own.lstrip("/")), *path.parents):
            with contextlib.suppress(OSError, ValueError):  # No such file, or "max".
                yield int((CGROUPS / controllers / group / name).read_text())


def device_bytes() -> int:
    """The memory of the default device."""
    return (backend.devices()[0].memory_stats() or {}).get("bytes_limit") or host_bytes()


def require(needed: int, what: str, mend: str, on_device: bool = False) -> None:
    """Raise if `what` would take more than half of the memory."""
    if needed > 2**28 and needed > (room := device_bytes() if on_device else host_bytes()) / 2:
        raise ValueError(
            f"{what} would take {np.float64(needed) / 1e9:,.1f} GB, and the "
            f"{'device' if on_device else 'machine'} has {room / 1e9:,.1f} GB. {mend}"
        )


def require_run(setup: Setup) -> None:
    """Raise if not even one run fits."""
    shape = f"population {setup.algorithm.population:,} in {setup.space.dim:,} dimensions"
    require(run_bytes(setup), f"One run of {shape}", "Lower population.", on_device=True)


def require_state(setup: Setup, state: PyTree) -> None:
    """Raise if an algorithm's state, as tracing shows it, and its next one do not fit."""
    what = f"The state of {type(setup.algorithm).__name__} in {setup.space.dim:,} dimensions"
    require(2 * tree_bytes(state), what, "Use an algorithm that keeps less.", on_device=True)


def require_program(algorithm: str, compiled: jax.stages.Compiled) -> None:
    """Raise if the arrays that a program makes on its way do not fit."""
    needed = getattr(compiled.memory_analysis(), "temp_size_in_bytes", 0)
    mend = "Lower population, or the size of an archive, memory or pool."
    require(needed, f"A generation of {algorithm}", mend, on_device=True)
