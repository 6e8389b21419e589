import contextlib
import gc
import os
from pathlib import Path
from unittest import mock

import jax
import pytest

# Tracing makes millions of objects, and collecting at the usual rate took a twentieth of the run.
gc.set_threshold(200_000)
# Several processes share a GPU, and by default the first would take three quarters of its memory.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
# Compiled programs outlive a test run, which makes the next one several times quicker.
os.environ.setdefault("JAXHEUR_CACHE", str(Path(__file__).parents[1] / ".pytest_cache"))


@pytest.fixture(params=["float32", "float64"])
def precision(request, monkeypatch):
    """Runs a test in both precisions: its own arrays, and any run that names none."""
    monkeypatch.setattr("jaxheur.core.precision.USUAL", request.param)
    with jax.enable_x64(request.param == "float64"):
        yield request.param


@pytest.fixture
def compilations():
    """`with compilations() as compiled:` lists the programs that XLA compiles in the block."""

    @contextlib.contextmanager
    def watching():
        compiled = []

        def listen(event, duration, **details):
            if event.endswith("backend_compile_duration"):
                compiled.append(details.get("fun_name"))

        jax.monitoring.register_event_duration_secs_listener(listen)
        try:
            with mock.patch.dict(os.environ, JAXHEUR_CACHE="off"):  # It would hide them.
                yield compiled
        finally:
            jax.monitoring.unregister_event_duration_listener(listen)

    return watching


@pytest.fixture(autouse=True)
def patched_code_is_traced(request):
    """Programs on disk are found by their source files, which a patch does not change."""
    with contextlib.ExitStack() as stack:
        if "monkeypatch" in request.fixturenames:
            stack.enter_context(mock.patch("jaxheur.engine.disk_keys.sources", return_value=None))
        yield


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share compiled programs go to one process: by file, or by algorithm."""
    for item in items:
        algorithm = (
            item.callspec.params["make"]
            if "make" in item.fixturenames and item.path.parent.name == "contract"
            else None
        )
        item.add_marker(pytest.mark.xdist_group(algorithm or item.path.stem))
