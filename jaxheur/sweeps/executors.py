"""Where work runs: on local threads and devices, or on the workers of a Dask cluster."""

import concurrent.futures
import queue
import threading
from collections.abc import Callable, Collection, Iterable
from typing import Any, Protocol, TypeAlias, TypeVar

from jaxheur.core import backend
from jaxheur.core.checks import whole
from jaxheur.store.journal import Journal
from jaxheur.sweeps.block_program import Inputs
from jaxheur.sweeps.cores import cores
from jaxheur.sweeps.job import Job
from jaxheur.sweeps.work import Progress, work

SLICE_SECONDS = 15.0
"""How long a task works before it reports back, which is when it can be checkpointed."""
THREADS_PER_ACCELERATOR = 3
"""So that the device works on one task while the host prepares or records another."""

T = TypeVar("T")
Future: TypeAlias = Any
"""Of a `Progress`: one of `concurrent.futures`, or of Dask."""


class Executor(Protocol):
    @property
    def workers(self) -> int:
        """How many tasks it runs at once."""

    def call(self, function: Callable[..., T], *arguments: object) -> T:
        """The result of a call that is made where tasks run."""

    def submit(
        self,
        job: Job,
        block: int,
        inputs: Inputs,
        progress: Progress | None,
        journal: Journal | None,
    ) -> Future:
        """A future of the runs' `Progress` after one slice of work."""

    def finished(self, futures: Collection[Future], timeout: float) -> Collection[Future]:
        """Those of the futures that are done, as soon as one is or the time is up."""

    def close(self, futures: Collection[Future]) -> None:
        """Abandon what is still running."""


def executor_for(executor: object, jobs: Iterable[Job]) -> Executor:
    """The executor that an `executor=` argument stands for."""
    if executor is None and any(job.hosted for job in jobs):
        executor = 1  # A user's function need not be safe in threads; it has n_jobs= for that.
    if hasattr(executor, "scheduler_info"):
        from jaxheur.sweeps.cluster import Cluster

        return Cluster(executor, SLICE_SECONDS)
    if executor is not None and not isinstance(executor, int):
        raise ValueError(
            f"executor must be a number of threads or a Dask Client, got {executor!r}."
        )
    return Threads(None if executor is None else whole("executor", executor, most=4096))


class Threads:
    """A thread for each core, or a few for each accelerator. XLA releases the GIL."""

    def __init__(self, workers: int | None) -> None:
        devices = backend.devices()
        usual = cores() if backend.on_cpu() else THREADS_PER_ACCELERATOR * len(devices)
        self.workers = workers or max(len(devices), usual)
        self._pool = concurrent.futures.ThreadPoolExecutor(self.workers, "jaxheur")
        self._cancelled = threading.Event()
        self._free: queue.SimpleQueue[backend.Device] = queue.SimpleQueue()
        for index in range(self.workers):
            self._free.put(devices[index % len(devices)])

    def call(self, function: Callable[..., T], *arguments: object) -> T:
        return self._pool.submit(function, *arguments).result()

    def submit(
        self,
        job: Job,
        block: int,
        inputs: Inputs,
        progress: Progress | None,
        journal: Journal | None,
    ) -> Future:
        def on_a_free_device() -> Progress:
            device, cancelled = self._free.get(), self._cancelled.is_set
            try:
                return work(job, block, inputs, progress, SLICE_SECONDS, device, cancelled, journal)
            finally:
                self._free.put(device)

        return self._pool.submit(on_a_free_device)

    def finished(self, futures: Collection[Future], timeout: float) -> Collection[Future]:
        return concurrent.futures.wait(futures, timeout, concurrent.futures.FIRST_COMPLETED).done

    def close(self, futures: Collection[Future]) -> None:
        self._cancelled.set()
        self._pool.shutdown(cancel_futures=True)
