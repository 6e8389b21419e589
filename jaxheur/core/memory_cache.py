"""A bounded cache in memory, for programs and what tracing shows."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import TypeVar, cast

MOST_KEPT = 1024
_ABSENT = object()

T = TypeVar("T")


class Cache:
    """Keeps the values that were used last."""

    def __init__(self, size: int) -> None:
        self._size, self._lock = size, threading.Lock()
        self._values: OrderedDict[Hashable, object] = OrderedDict()

    def __call__(self, key: Hashable, make: Callable[[], T]) -> T:
        """What `make()` gave for this key before, or gives now."""
        with self._lock:
            value = self._values.get(key, _ABSENT)
        if value is _ABSENT:
            value = make()  # Without the lock, since it may wait for another thread's tracing.
        with self._lock:
            value = self._values.setdefault(key, value)
            self._values.move_to_end(key)
            if len(self._values) > self._size:
                self._values.popitem(last=False)
        return cast(T, value)

    def clear(self) -> None:
        """Forget every value."""
        with self._lock:
            self._values.clear()


cached = Cache(MOST_KEPT)
