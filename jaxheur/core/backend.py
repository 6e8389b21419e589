"""Which devices work goes to. Every choice that depends on the kind of device asks here."""

import contextlib
import contextvars
import functools
from collections.abc import Iterator
from typing import Any, TypeAlias

import jax
from jaxlib.xla_client import make_cpu_client

Device: TypeAlias = Any
"""A `jax.Device`, for which JAX ships no type."""

_target: contextvars.ContextVar[str | None] = contextvars.ContextVar("target", default=None)
_is_inlined = contextvars.ContextVar("is_inlined", default=False)


def devices() -> list[Device]:
    """The device that `jax.default_device` names, or else all local ones."""
    chosen = jax.default_device.value
    return jax.local_devices(backend=chosen) if isinstance(chosen, str | None) else [chosen]


def platform() -> str:
    """The kind of device that code is traced for: "cpu", "gpu" or "tpu"."""
    chosen = _target.get() or jax.default_device.value or jax.default_backend()
    return chosen if isinstance(chosen, str) else str(chosen.platform)


def on_cpu() -> bool:
    """Whether code is traced for a CPU."""
    return platform() == "cpu"


@contextlib.contextmanager
def targeting(kind: str) -> Iterator[None]:
    """Trace code for a kind of device that this machine need not have."""
    token = _target.set(kind)
    try:
        yield
    finally:
        _target.reset(token)


def has_barriers() -> bool:
    """Whether optimisation barriers hold. Before JAX 0.12 that takes an option of the compiler."""
    return jax.__version_info__ >= (0, 12) or not _is_inlined.get()


@contextlib.contextmanager
def inlined() -> Iterator[None]:
    """Trace code into the user's own program, whose options jaxheur cannot set."""
    token = _is_inlined.set(True)
    try:
        yield
    finally:
        _is_inlined.reset(token)


@contextlib.contextmanager
def on_host() -> Iterator[None]:
    """Work on the CPU, and leave any accelerator to the user's own code."""
    with jax.default_device(_host_device()):
        yield


@functools.cache
def _host_device() -> Device:
    # jax.devices("cpu") would start the GPU too. Each call is awaited, so none needs a thread.
    client: Any = make_cpu_client(asynchronous=False, num_devices=1)
    return client.local_devices()[0]


@contextlib.contextmanager
def exact_products() -> Iterator[None]:
    """Trace matrix products in full precision, unless the user has chosen another.

    A GPU's default for float32 keeps 10 bits, which would blur a narrow valley.
    """
    chosen = jax.default_matmul_precision.value
    with jax.default_matmul_precision(chosen or (None if on_cpu() else "highest")):
        yield
