"""What a program on disk depends on, as text.

Machine code is kept under its lowered program, which cannot be stale. Lowering takes a third of a
compilation, so a second key, made of the sources and the arguments, leads to the first.
"""

import contextlib
import functools
import hashlib
import os
import sys
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

import jax
import numpy as np
from jaxlib.version import __version__ as jaxlib_version
from jaxlib.xla_client import get_topology_for_devices

from jaxheur import core
from jaxheur.core import backend, patches
from jaxheur.core.memory_cache import cached
from jaxheur.core.tracing import Function, Graph, digest

PACKAGE = Path(core.__file__).parents[1]


def machine(device: backend.Device) -> str:
    """All that decides what XLA makes of a lowered program. It includes the CPU's features."""
    topology = get_topology_for_devices([device]).fingerprint()
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    named = device.id, device.device_kind, device.client.platform_version, topology, cores
    return repr((*named, os.environ.get("XLA_FLAGS"), _versions()))


def program(traced: jax.stages.Traced, lowered: jax.stages.Lowered) -> str | None:
    """A lowered program and its constants. None if it calls Python, which cannot be saved."""
    graph = Graph.of(traced.jaxpr.jaxpr)
    if graph.callbacks or traced.jaxpr.effects:
        return None
    return f"{lowered.as_text()}{graph.digest}{digest(traced.jaxpr.consts)}{traced.jaxpr.out_avals}"


def sources() -> str | None:
    """All that decides how jaxheur's own code is traced here and now. None if that is unknown."""
    with contextlib.suppress(OSError):
        if (stamps := _stamps(len(sys.modules))) and not patches.any_patched():
            settings = sorted(jax.config.values.items())
            return repr((stamps, settings, backend.platform(), _versions()))
    return None


def lowerings(functions: Iterable[Function]) -> str | None:
    """Users' functions in a batch. Other libraries' operations may be lowered in a new way."""
    distinct = {function.graph: function for function in functions}
    texts = [cached(("lowered", g), functools.partial(_lowered, f)) for g, f in distinct.items()]
    return "".join(texts) if all(texts) else None


def _lowered(function: Function) -> str:
    inputs = function.graph.jaxpr.invars[len(function.constants) :]
    shapes = [jax.ShapeDtypeStruct((2, *v.aval.shape), v.aval.dtype) for v in inputs]
    batched = jax.jit(jax.vmap(Function.__call__, (None, 0)))
    with contextlib.suppress(Exception):  # The program itself may batch fewer of its inputs.
        if not function.graph.callbacks:
            return hashlib.sha256(batched.lower(function, shapes).as_text().encode()).hexdigest()
    return ""


@functools.lru_cache(maxsize=1)
def _stamps(modules_imported: int) -> str | None:
    """When each source file last changed. None if this process may run what one held before.

    Only an import brings new code, so the count of modules says when to look again.
    """
    for name, module in list(sys.modules.items()):
        if name.startswith("jaxheur.") and not hasattr(module, "__path__"):
            patches.seal(module)
    files = {path: path.stat() for path in sorted(PACKAGE.rglob("[!.]*.py"))}
    stamps = {path: (s.st_ctime, s.st_mtime, s.st_size) for path, s in files.items()}
    is_running = stamps and max(max(stamp[:2]) for stamp in stamps.values()) < core.IMPORTED_AT
    return repr(stamps) if is_running else None


@functools.cache
def _versions() -> list[str]:
    optax = (found.version for found in metadata.distributions(name="optax"))  # Slow to import.
    return [sys.version, jax.__version__, jaxlib_version, np.__version__, *optax]
