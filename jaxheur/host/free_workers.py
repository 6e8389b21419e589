"""Workers that each take a task as soon as they are free."""

import contextlib
import math
import queue
from collections.abc import Callable
from typing import Any

from jaxheur.host.calling import Reply


class FreeWorkers(contextlib.ExitStack):
    """Tasks go straight to a joblib backend, as `Parallel` would draw them too far ahead.

    The backend is that of an open `Parallel` of `size` workers, or None to call in this thread.
    """

    def __init__(self, backend: Any, size: int) -> None:
        super().__init__()
        self._backend, self.size, self._running = backend, size, 0
        self.capacity = size if backend is None else size + math.ceil(size / 8)
        """A few tasks wait in line, so that no worker waits while its next one is chosen."""
        self._finished = queue.SimpleQueue[object]()
        if backend is None:
            return
        if not backend.supports_retrieve_callback:
            raise ValueError(
                f"joblib's {type(backend).__name__} replies only when all its tasks are done, so "
                "leave out asynchronous=True, or use another backend."
            )
        backend.start_call()
        self.callback(backend.stop_call)
        self.callback(lambda: self._running and backend.abort_everything(ensure_ready=False))

    def start(self, run: Callable[..., Reply], *arguments: object) -> None:
        self._running += 1
        if self._backend is None:
            self._finished.put(run(*arguments))
            return
        from joblib.parallel import BatchedCalls

        task = BatchedCalls([(run, arguments, {})], self._backend.get_nested_backend())
        self._backend.submit(task, callback=self._finished.put)

    def replies(self) -> list[Reply]:
        """Those that are in, after waiting for one."""
        finished: list[Any] = [self._finished.get()]
        finished += [self._finished.get() for _ in range(self._finished.qsize())]
        self._running -= len(finished)
        if self._backend is None:
            return finished
        return [self._backend.retrieve_result_callback(each)[0] for each in finished]
