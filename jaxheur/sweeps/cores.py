"""How many cores there are to work on."""

import contextlib
import math
import os
from pathlib import Path

CGROUP = Path("/sys/fs/cgroup")


def cores() -> int:
    """How many cores this process may use, given its affinity and its container's CPU limit."""
    count = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    # joblib.cpu_count reads the same files, but importing it would slow every first sweep.
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with contextlib.suppress(OSError, ValueError):
            quota, period = map(int, " ".join((CGROUP / n).read_text() for n in names).split())
            if quota > 0:  # No limit is "max" in version 2, and -1 in version 1.
                return min(count, math.ceil(quota / period))
    return count
