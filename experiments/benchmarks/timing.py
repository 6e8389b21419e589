"""What the benchmarks share: timing two calls side by side, and naming the machine."""

import os
import platform
import statistics
import time
from pathlib import Path

import jax

from jaxheur.sweeps.cores import cores


def seconds(call):
    """How long one call takes."""
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def side_by_side(*calls, repeats=5):
    """The median time of each call, taken in turn so that noise hits all alike. Warm them first."""
    times = [[seconds(call) for call in calls] for _ in range(repeats)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def start(float32=False):
    """Put JAX's peers in one precision, by default that of NumPy's, and print the setting."""
    jax.config.update("jax_enable_x64", not float32)
    os.environ["JAXHEUR_CACHE"] = "off"  # Or a first call would find its programs on disk.
    print(f"{machine()}, {jax.dtypes.canonicalize_dtype(float)}")


def machine():
    """The device, the cores and the version of JAX."""
    device = jax.devices()[0]
    name, info = device.device_kind, Path("/proc/cpuinfo")
    if device.platform == "cpu":
        lines = info.read_text().splitlines() if info.exists() else []
        models = (line.partition(":")[2].strip() for line in lines if "model name" in line)
        name = next(models, platform.processor())
    return f"{name}, {cores()} cores, JAX {jax.__version__}"


def print_row(*cells):
    """One line of a Markdown table."""
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_header(*cells):
    """The first two lines of a Markdown table."""
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))
