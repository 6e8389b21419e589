"""How many runs are advanced together.

The size of a block changes XLA's rounding, and these algorithms amplify it. So it depends on the
job and the kind of device, and never on the number of workers or on free memory.
"""

import jax

from jaxheur.core.layout import SHORT_LOOP
from jaxheur.core.precision import real
from jaxheur.engine import memory
from jaxheur.sweeps.job import Job

CACHED_BYTES = 200_000
"""On a CPU, the size of a block's largest array at which its working set stays in the L2 cache."""
ACCELERATOR_BYTES = 2**27
LARGEST_CPU_BLOCK = 256
WORK_PER_SECOND = 1e11
"""Roughly how many elements a core gets through, as `Appetite` counts them."""
NOTICEABLE_SECONDS = 0.25
FEWEST_BLOCKS = 8


def seconds_per_generation(job: Job) -> float:
    """A rough guess at what a generation of one run costs."""
    speed = WORK_PER_SECOND * (1 if jax.default_backend() == "cpu" else 100)
    return job.code.appetite.work / speed


def block_size(job: Job, runs: int, groups: int, case_bytes: int) -> int:
    """The block for a group of `runs`, one of `groups` in its sweep. A power of two."""
    if job.hosted:
        return 1
    largest = max(job.code.appetite.largest * real().itemsize, case_bytes)
    history = memory.history_bytes(job.setup, job.recording)
    if jax.default_backend() != "cpu":
        fitting = _power_below(ACCELERATOR_BYTES // max(largest, history // 8))
        return min(fitting, _power_below(2 * max(runs, 64) - 1))
    cached = CACHED_BYTES // largest
    if job.code.is_narrow and cached >= 2:  # Full vectors gain more than the cache does.
        cached = max(cached, 2 * SHORT_LOOP if cached >= 16 else SHORT_LOOP)
    block = _power_below(min(cached, LARGEST_CPU_BLOCK, 2**26 // history))
    # Padding a quick block is cheaper than compiling for each number of seeds. Slow ones shrink,
    # so that they waste little and there are enough of them to share out.
    seconds = seconds_per_generation(job) * int(job.setup.generations) * groups
    while block > 1 and block * seconds > NOTICEABLE_SECONDS:
        wasteful = -runs % block * 4 > runs
        if not wasteful and block * FEWEST_BLOCKS <= runs * groups:
            break
        block //= 2
    return block


def _power_below(limit: int) -> int:
    return 1 << max(limit, 1).bit_length() - 1
