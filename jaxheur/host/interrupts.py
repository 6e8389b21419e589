"""Noticing a Ctrl-C that an objective hides, so that what it then returns is not stored."""

import contextlib
import shutil
import signal
import subprocess
import threading
from collections.abc import Callable
from types import FrameType


def watch(resources: contextlib.ExitStack) -> Callable[[], bool]:
    """A function that says whether there has been a Ctrl-C. It works until `resources` closes."""
    # A handler sees one that the function catches, as scikit-learn's networks do.
    seen, handler = threading.Event(), signal.getsignal(signal.SIGINT)
    if callable(handler) and threading.current_thread() is threading.main_thread():

        def noting(number: int, frame: FrameType | None) -> None:
            seen.set()
            handler(number, frame)

        signal.signal(signal.SIGINT, noting)
        resources.callback(signal.signal, signal.SIGINT, handler)

    # One that kills the function's subprocess also kills this idle `cat`. The handler would miss
    # it: other threads get signals late, and `os.system` ignores them.
    if (cat := shutil.which("cat")) is None:
        return seen.is_set
    pipe = subprocess.PIPE
    child = resources.enter_context(subprocess.Popen([cat], stdin=pipe, stdout=pipe, bufsize=0))
    resources.callback(child.kill)

    def was_interrupted() -> bool:
        assert child.stdin is not None and child.stdout is not None
        with contextlib.suppress(OSError):
            child.stdin.write(b"\n")
        return seen.is_set() or (not child.stdout.read(1) and child.wait() == -signal.SIGINT)

    return was_interrupted
