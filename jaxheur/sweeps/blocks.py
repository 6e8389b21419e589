"""How many runs are advanced together.

The size of a block changes XLA's rounding, and these algorithms amplify it. So it depends on the
job and the kind of device, and never on the number of workers or on free memory.
"""

from jaxheur.core import backend
from jaxheur.core.layout import SHORT_LOOP
from jaxheur.core.precision import real
from jaxheur.engine import memory
from jaxheur.sweeps.job import Job

CACHED_ELEMENTS = 50_000
"""On a CPU, the size of a block's largest array that is quickest. Larger ones leave the cache."""
BUSY_BYTES = 2**25
"""On an accelerator, the size of a block's largest array that keeps the device busy."""
ROOMY_BYTES = 2**31
LARGEST_ACCELERATOR_BLOCK = 2**14
LARGEST_CPU_BLOCK = 256
WORK_PER_SECOND = 1e11
"""Roughly how many elements a core gets through, as `CostEstimate` counts them."""
ACCELERATOR_CORES = 100
"""Roughly how many cores a busy accelerator equals."""
LAUNCH_SECONDS = 5e-5
"""What a generation takes on an accelerator, however small its block."""
NOTICEABLE_SECONDS = 0.25
FEWEST_BLOCKS = 8


def seconds_per_generation(job: Job, block: int) -> float:
    """A rough guess at what a generation of a block costs."""
    seconds = job.cost_estimate.work * block / WORK_PER_SECOND
    return seconds if backend.on_cpu() else LAUNCH_SECONDS + seconds / ACCELERATOR_CORES


def block_size(job: Job, runs: int, groups: int, case_bytes: int) -> int:
    """The block for a group of `runs`, one of `groups` in its sweep. A power of two."""
    if job.hosted:
        return 1
    history = memory.history_bytes(job.setup, job.recording)
    block = (_cpu_block if backend.on_cpu() else _accelerator_block)(job, runs, case_bytes, history)
    # Padding a quick block is cheaper than compiling for each number of seeds. Slow ones shrink,
    # so that they waste little and there are enough of them to share out.
    generations, least = int(job.setup.generations) * groups, seconds_per_generation(job, 0)
    while block > 1:
        seconds = seconds_per_generation(job, block)
        if seconds * generations <= NOTICEABLE_SECONDS or seconds <= 4 * least:
            break
        wasteful = -runs % block * 4 > runs
        if not wasteful and block * FEWEST_BLOCKS <= runs * groups:
            break
        block //= 2
    return block


def _cpu_block(job: Job, runs: int, case_bytes: int, history: int) -> int:
    largest = job.cost_estimate.largest
    if job.setup.directions:  # Of all pairs of points, only a byte each is ever in memory.
        largest = max(job.cost_estimate.largest_unfused, largest // 8)
    cached = CACHED_ELEMENTS // max(largest, case_bytes // real().itemsize)
    if job.loop.is_narrow and cached >= 2:  # Full vectors gain more than the cache does.
        cached = max(cached, 2 * SHORT_LOOP if cached >= 16 else SHORT_LOOP)
    return _power_below(min(cached, LARGEST_CPU_BLOCK, 2**26 // history))


def _accelerator_block(job: Job, runs: int, case_bytes: int, history: int) -> int:
    cost_estimate, size = job.cost_estimate, real().itemsize
    busy = BUSY_BYTES // (cost_estimate.largest_unfused * size)
    # XLA need not fuse what it could, so there is room for that too.
    fitting = ROOMY_BYTES // max(cost_estimate.largest * size, 16 * case_bytes, 2 * history)
    return _power_below(min(busy, fitting, LARGEST_ACCELERATOR_BLOCK, 2 * max(runs, 64) - 1))


def _power_below(limit: int) -> int:
    return 1 << max(limit, 1).bit_length() - 1
