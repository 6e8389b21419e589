"""Noticing a Ctrl-C that an objective hides, so that what it then returns is not stored."""

import contextlib
import shutil
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator
from types import FrameType


@contextlib.contextmanager
def watching() -> Iterator[Callable[[], None]]:
    """Gives a function that raises `KeyboardInterrupt` if there has been a Ctrl-C in the block."""
    with _in_this_process() as here, _in_the_process_group() as in_group:

        def raise_if_interrupted() -> None:
            if here() or in_group():
                raise KeyboardInterrupt

        yield raise_if_interrupted


@contextlib.contextmanager
def _in_this_process() -> Iterator[Callable[[], bool]]:
    """For a function that catches `KeyboardInterrupt`, as scikit-learn's networks do."""
    seen, handler = threading.Event(), signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield seen.is_set
        return

    def noting(number: int, frame: FrameType | None) -> None:
        seen.set()
        handler(number, frame)

    signal.signal(signal.SIGINT, noting)
    try:
        yield seen.is_set
    finally:
        signal.signal(signal.SIGINT, handler)


@contextlib.contextmanager
def _in_the_process_group() -> Iterator[Callable[[], bool]]:
    """For a Ctrl-C that kills the objective's subprocess. It also kills this idle `cat`.

    A signal handler would miss it: other threads get signals late, and `os.system` ignores them.
    """
    if (cat := shutil.which("cat")) is None:
        yield lambda: False
        return
    pipe = subprocess.PIPE
    with subprocess.Popen([cat], stdin=pipe, stdout=pipe, bufsize=0) as child:

        def was_interrupted() -> bool:
            assert child.stdin is not None and child.stdout is not None
            with contextlib.suppress(OSError):
                child.stdin.write(b"\n")
            return not child.stdout.read(1) and child.wait() == -signal.SIGINT

        try:
            yield was_interrupted
        finally:
            child.kill()
