"""A sweep's program, for reading what the compiler makes of it."""

from typing import Any

import jax
import numpy as np

from jaxheur.core import backend
from jaxheur.core.algorithm import Algorithm
from jaxheur.engine.problem import Problem
from jaxheur.sweeps.plan import plan
from jaxheur.sweeps.request import Request
from jaxheur.sweeps.work import SNAPSHOTS_PER_ROUND


def lower_block(
    problem: Problem, algorithm: Algorithm, *, device: backend.Device, **options: Any
) -> jax.stages.Lowered:
    """The program that `sweep(problem, algorithm, **options)` would run on each block.

    `device` may be one that can only be compiled for, or "cuda" for a program that is only read.
    """
    is_name = isinstance(device, str)
    with backend.targeting(device if is_name else device.platform):
        request = Request.of(problem, algorithm, **options)
        with request.working():
            [group] = plan(request)
            job, rows = group.job, group.rows(request.case_count, request.seeds)
            inputs = group.inputs(rows.select(np.zeros(group.block, int)))
            span = np.int32(0), job.save_at.window(0, 1, SNAPSHOTS_PER_ROUND)
            sharding = None if is_name else jax.sharding.SingleDeviceSharding(device)
            shapes = jax.tree.map(
                lambda array: jax.ShapeDtypeStruct(array.shape, array.dtype, sharding=sharding),
                (*job.program.arguments(job.setup, inputs), job.program.blank(group.block), *span),
            )
            program = job.program.compiled
            traced = jax.jit(program.traced, compiler_options=dict(program.options)).trace(*shapes)
            platforms = (device,) if is_name else None
            lowered: jax.stages.Lowered = traced.lower(lowering_platforms=platforms)
            return lowered
