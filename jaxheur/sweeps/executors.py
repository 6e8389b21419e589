"""Where work runs: on local threads and devices, or on the workers of a Dask cluster."""

import collections
import concurrent.futures
import functools
import os
import queue
import threading
from collections.abc import Collection, Iterable
from typing import Any, Protocol

import jax

from jaxheur.core import precision
from jaxheur.core.checks import whole
from jaxheur.sweeps.code import Inputs
from jaxheur.sweeps.job import Job
from jaxheur.sweeps.work import Progress, work

SLICE_SECONDS = 15.0
"""How long a task works before it reports back, which is when it can be checkpointed."""


class Executor(Protocol):
    @property
    def workers(self) -> int:
        """How many tasks it runs at once."""

    def submit(self, job: Job, block: int, inputs: Inputs, progress: Progress | None) -> Any:
        """A future of the runs' `Progress` after one slice of work."""

    def finished(self, futures: Collection[Any], timeout: float) -> Collection[Any]:
        """Those of the futures that are done, as soon as one is or the time is up."""

    def close(self, futures: Collection[Any]) -> None:
        """Abandon what is still running."""


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def executor_for(executor: Any, jobs: Iterable[Job]) -> Executor:
    """The executor that an `executor=` argument stands for."""
    if executor is None and any(job.hosted for job in jobs):
        executor = 1  # A user's function need not be safe in threads; it has n_jobs= for that.
    if hasattr(executor, "scheduler_info"):
        return Cluster(executor)
    if executor is not None and not isinstance(executor, int):
        raise ValueError(
            f"executor must be a number of threads or a Dask Client, got {executor!r}."
        )
    return Threads(None if executor is None else whole("executor", executor, most=4096))


class Threads:
    """A thread for each core or accelerator. XLA releases the GIL while it computes."""

    def __init__(self, workers: int | None) -> None:
        devices = jax.local_devices()
        self.workers = workers or max(len(devices), cores() if devices[0].platform == "cpu" else 1)
        self._pool = concurrent.futures.ThreadPoolExecutor(self.workers, "jaxheur")
        self._cancelled = threading.Event()
        self._free: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for index in range(self.workers):
            self._free.put(devices[index % len(devices)])

    def submit(self, job: Job, block: int, inputs: Inputs, progress: Progress | None) -> Any:
        return self._pool.submit(self._work, job, block, inputs, progress)

    def _work(self, *task: Any) -> Progress:
        device = self._free.get()
        try:
            return work(*task, seconds=SLICE_SECONDS, device=device, cancelled=self._cancelled)  # type: ignore[misc]
        finally:
            self._free.put(device)

    def finished(self, futures: Collection[Any], timeout: float) -> Collection[Any]:
        return concurrent.futures.wait(futures, timeout, concurrent.futures.FIRST_COMPLETED).done

    def close(self, futures: Collection[Any]) -> None:
        self._cancelled.set()
        self._pool.shutdown(cancel_futures=True)


class Cluster:
    """The workers of a Dask client. Tasks carry all they need, so workers share no disk."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._sent: dict[int, Any] = {}
        self._placed: dict[Any, str] = {}

    @property
    def workers(self) -> int:
        return max(sum(self._client.nthreads().values()), 1)

    def submit(self, job: Job, block: int, inputs: Inputs, progress: Progress | None) -> Any:
        import cloudpickle

        if id(job) not in self._sent:
            # Submitted, not scattered, so that the scheduler can make it again if a worker dies.
            parcel = cloudpickle.dumps((job, _identity(job)))
            self._sent[id(job)] = self._client.submit(bytes, parcel, pure=False)
        task = cloudpickle.dumps((block, inputs, progress, SLICE_SECONDS))
        # Left to itself, Dask queues tasks on the worker that happens to hold the job.
        threads, load = self._client.nthreads(), collections.Counter(self._placed.values())
        idlest = sorted(threads, key=lambda worker: load[worker] / threads[worker])[:1]
        options = {"workers": idlest, "allow_other_workers": True} if idlest else {}
        future = self._client.submit(
            _work_remotely, self._sent[id(job)], task, pure=False, **options
        )
        self._placed[future] = "".join(idlest)
        return future

    def finished(self, futures: Collection[Any], timeout: float) -> Collection[Any]:
        from distributed import wait

        try:
            done = wait(list(futures), timeout, "FIRST_COMPLETED").done
        except TimeoutError:
            return ()
        return [future for future in done if self._placed.pop(future, None) is not None]

    def close(self, futures: Collection[Any]) -> None:
        self._client.cancel([*futures, *self._sent.values()])


def _identity(job: Job) -> tuple[str, str]:
    # A worker cannot read the source of a function that was sent to it.
    return jax.__version__, job.code.fingerprint + ("" if job.hosted else job.objective_fingerprint)


@functools.lru_cache(maxsize=64)
def _received(parcel: bytes) -> Job:
    import cloudpickle

    job, (version, fingerprint) = cloudpickle.loads(parcel)
    with precision.using(job.precision):
        if _identity(job) != (version, fingerprint):
            raise ValueError(
                f"A worker (JAX {jax.__version__}) traces another program than the client (JAX "
                f"{version}). Give both the same JAX, jaxheur, kind of device and code."
            )
    return job


def _work_remotely(parcel: bytes, task: bytes) -> Progress:
    import cloudpickle

    return work(_received(parcel), *cloudpickle.loads(task))
