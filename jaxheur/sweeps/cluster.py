"""Running tasks on a Dask cluster, whose workers share no disk with the client."""

import collections
import contextlib
import copy
import dataclasses
import functools
import uuid
from collections.abc import Callable, Collection, Iterator
from typing import Self, TypeVar

import cloudpickle
import distributed
import jax

from jaxheur.core import precision
from jaxheur.store.journal import Entry, Journal
from jaxheur.sweeps.block_program import Inputs
from jaxheur.sweeps.job import Job
from jaxheur.sweeps.work import Progress, work

T = TypeVar("T")


@dataclasses.dataclass(eq=False)
class _Submission:
    """A task on the cluster. It outlives its future if its worker dies."""

    job: Job
    arguments: dict[str, object]
    journal: Journal | None
    future: distributed.Future = None
    worker: str = ""

    def result(self) -> Progress:
        progress: Progress = self.future.result()
        return progress


class _Relay(Journal):
    """Stands in for a journal on a worker, and sends what is added to the client as events."""

    def __init__(self, journal: Journal, topic: str, key: str) -> None:
        with journal.opened():
            self.entries, self._topic, self._key = journal.entries, topic, key

    @contextlib.contextmanager
    def opened(self, check: object = None) -> Iterator[Self]:
        self.append([])  # So that the client notices at once if these entries are out of date.
        yield self

    def append(self, entries: list[Entry], sync: bool = True) -> None:
        event = [self._key, len(self.entries), cloudpickle.dumps(entries)]
        distributed.get_worker().log_event(self._topic, event)
        self.entries += entries


class Cluster:
    """The workers of a Dask client. Tasks carry all they need, and send back each evaluation."""

    def __init__(self, client: distributed.Client, seconds: float) -> None:
        self._seconds = seconds
        self._client = client
        self._sent: dict[int, distributed.Future] = {}
        self._running: dict[str, _Submission] = {}
        self._topic, self._is_subscribed = f"jaxheur-{uuid.uuid4().hex}", False
        self._restarted: set[str] = set()
        self._write_error: OSError | None = None

    @property
    def workers(self) -> int:
        return max(sum(self._client.nthreads().values()), 1)

    def call(self, function: Callable[..., T], *arguments: object) -> T:
        parcel = cloudpickle.dumps(functools.partial(function, *arguments))
        returned: T = self._client.submit(_call_remotely, parcel, pure=False).result()
        return returned

    def submit(
        self,
        job: Job,
        block: int,
        inputs: Inputs,
        progress: Progress | None,
        journal: Journal | None,
    ) -> _Submission:
        if id(job) not in self._sent:
            # Submitted, not scattered, so that the scheduler can make it again if a worker dies.
            parcel = cloudpickle.dumps((job, _identity(job)))
            self._sent[id(job)] = self._client.submit(bytes, parcel, pure=False)
        if journal and not self._is_subscribed:
            self._client.subscribe_topic(self._topic, self._write)
            self._is_subscribed = True
        arguments = {"block": block, "inputs": inputs, "progress": progress}
        # A copy, so that its entries are freed with the submission.
        return self._send(_Submission(job, arguments, copy.copy(journal)))

    def finished(self, futures: Collection[_Submission], timeout: float) -> Collection[_Submission]:
        if self._write_error:
            raise self._write_error
        for key in self._restarted & self._running.keys():
            submission = self._running.pop(key)
            submission.future.cancel()
            self._send(submission)
        waited = [each.future for each in futures]
        # Without `as_current`, `wait` looks for the default client.
        with contextlib.suppress(TimeoutError), self._client.as_current():
            done = distributed.wait(waited, timeout, "FIRST_COMPLETED").done
            return [self._running.pop(f.key) for f in done if f.key not in self._restarted]
        return ()

    def close(self, futures: Collection[_Submission]) -> None:
        self._client.cancel([*(each.future for each in futures), *self._sent.values()])
        if self._is_subscribed:
            self._client.unsubscribe_topic(self._topic)
        self._running.clear()

    def _send(self, submission: _Submission) -> _Submission:
        journal, key = submission.journal, f"jaxheur-{uuid.uuid4().hex}"
        more = {"seconds": self._seconds, "journal": journal and _Relay(journal, self._topic, key)}
        task = cloudpickle.dumps(submission.arguments | more)
        # Left to itself, Dask queues tasks on the worker that happens to hold the job.
        threads = self._client.nthreads()
        load = collections.Counter(each.worker for each in self._running.values())
        idlest = sorted(threads, key=lambda worker: load[worker] / threads[worker])[:1]
        options = {"workers": idlest, "allow_other_workers": True} if idlest else {}
        submission.worker, self._running[key] = "".join(idlest), submission
        job = self._sent[id(submission.job)]
        submission.future = self._client.submit(_work_remotely, job, task, key=key, **options)
        return submission

    def _write(self, event: tuple[float, tuple[str, int, bytes]]) -> None:
        """Put what a worker has added to a journal on this disk. Runs on the client's thread."""
        key, known, added = event[1]
        submission = self._running.get(key)
        if submission is None or submission.journal is None or key in self._restarted:
            return
        try:
            if known == len(submission.journal.entries):
                submission.journal.append(cloudpickle.loads(added), sync=False)
            else:  # Dask has started the task again, without the evaluations that it has made.
                self._restarted.add(key)
        except OSError as error:
            self._write_error = error


def _identity(job: Job) -> tuple[str, str]:
    # A worker cannot read the source of a function that was sent to it.
    traced = job.setup.objective
    return jax.__version__, job.fingerprint + (traced.function.fingerprint if traced else "")


@functools.lru_cache(maxsize=64)
def _received(parcel: bytes) -> Job:
    job: Job
    job, (version, fingerprint) = cloudpickle.loads(parcel)
    with precision.using(job.precision):
        if _identity(job) != (version, fingerprint):
            raise ValueError(
                f"A worker (JAX {jax.__version__}) traces another program than the client (JAX "
                f"{version}). Give both the same JAX, jaxheur, kind of device and code."
            )
    return job


def _call_remotely(parcel: bytes) -> object:
    return cloudpickle.loads(parcel)()


def _work_remotely(parcel: bytes, task: bytes) -> Progress:
    worker = distributed.get_worker()
    state = worker.state.tasks[worker.get_current_task()]
    # Dask only marks a running task when its client cancels it or dies.
    return work(
        _received(parcel), **cloudpickle.loads(task), cancelled=lambda: state.state == "cancelled"
    )
