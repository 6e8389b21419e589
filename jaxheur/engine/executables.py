"""Machine code for a function: from the disk if it is there, or else compiled and put there."""

import contextlib
import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import jax
import numpy as np
from jax._src.interpreters.pxla import _dce_jaxpr
from jax.experimental import serialize_executable

from jaxheur.core import backend, disk_cache
from jaxheur.core.tracing import tracing_alone
from jaxheur.core.types import Array, PyTree
from jaxheur.engine import disk_keys
from jaxheur.engine.compiler_options import Options, with_accepted

Meanwhile = Callable[[PyTree], object]
"""Work to do while XLA compiles, given the shapes of the results."""


def executable(
    function: Callable[..., PyTree],
    arrays: Sequence[Array],
    options: Options,
    known_as: str | None,
    meanwhile: Meanwhile | None = None,
) -> jax.stages.Compiled:
    """`function` for such arrays on the default device. `known_as` saves tracing it again."""
    device = backend.devices()[0]
    # Kept code runs on one device, and is compiled for arrays that lie there.
    is_kept = disk_cache.folder() is not None and not any(placement(a, device) for a in arrays)
    target = disk_keys.machine(device) + repr(options) if is_kept else ""
    sources = disk_keys.sources() if known_as and is_kept else None
    shortcut = sources and f"{sources}{known_as}{target}"
    inputs = jax.tree.structure((tuple(arrays), {}))
    if found := disk_cache.read(shortcut):
        key, outputs, calls_lapack = found
        if calls_lapack:  # JAX links LAPACK only when it lowers a call of it.
            jax.jit(jax.lax.linalg.cholesky).lower(np.eye(1))
        if compiled := _loaded(key, inputs, outputs, device):
            return compiled

    with tracing_alone():
        traced = jax.jit(function, keep_unused=True).trace(*arrays)
        lowered = traced.lower()
        _dce_jaxpr.cache_clear()  # In JAX 0.12 it would keep the program and its code alive.
        text = disk_keys.program(traced, lowered) if is_kept else None
    key = text and hashlib.sha256((text + target).encode()).hexdigest()
    if not (compiled := _loaded(key, inputs, lowered.out_tree, device)):
        compiled = _compiled(lowered, options, meanwhile and partial(meanwhile, traced.out_info))
        with contextlib.suppress(Exception):  # Not every device can save its code.
            disk_cache.write(key, key and serialize_executable.serialize(compiled)[0])
    # Other devices link their libraries as they lower, so only a CPU's calls of them can skip it.
    if text and (device.platform == "cpu" or "custom_call" not in text):
        disk_cache.write(shortcut, (key, lowered.out_tree, "lapack_" in text))
    return compiled


def placement(array: Array, device: backend.Device) -> jax.sharding.Sharding | None:
    """Where the user has put an array, if that is not on `device`."""
    if not (isinstance(array, jax.Array) and array.committed):
        return None
    return None if array.devices() == {device} else array.sharding


def _compiled(
    lowered: jax.stages.Lowered, options: Options, meanwhile: Callable[[], object] | None
) -> jax.stages.Compiled:
    def with_options(accepted: dict[str, Any]) -> jax.stages.Compiled:
        return lowered.compile(accepted or None)

    if meanwhile is None:
        return with_accepted(options, with_options)
    with ThreadPoolExecutor(1) as thread:
        code = thread.submit(with_accepted, options, with_options)
        meanwhile()
        return code.result()


def _loaded(
    key: str | None, inputs: PyTree, outputs: PyTree, device: backend.Device
) -> jax.stages.Compiled | None:
    with contextlib.suppress(Exception):
        if code := disk_cache.read(key):
            loaded: jax.stages.Compiled = serialize_executable.deserialize_and_load(
                code, inputs, outputs, device.client, [device]
            )
            return loaded
    return None
