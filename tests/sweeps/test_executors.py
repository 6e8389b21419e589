import os
import subprocess
import sys

import pytest

from jaxheur.sweeps import executors

QUOTA, PERIOD = "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"


@pytest.mark.parametrize(
    ("files", "threads"),
    [
        ({}, 64),
        ({"cpu.max": "max 100000\n"}, 64),
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu.max": "10000 100000\n"}, 1),
        ({"cpu.max": "9900000 100000\n"}, 64),
        ({QUOTA: "-1\n", PERIOD: "100000\n"}, 64),
        ({QUOTA: "200000\n", PERIOD: "50000\n"}, 4),
    ],
)
def test_threads_follow_a_containers_cpu_limit(tmp_path, monkeypatch, files, threads):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr("jaxheur.sweeps.cores.CGROUP", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(64), raising=False)
    assert executors.executor_for(None, []).workers == threads


def test_sweeps_that_factor_matrices_do_not_hang():
    """jaxlib's batched LAPACK calls wait for threads that other blocks may hold."""
    script = """
import jax.numpy as jnp, numpy as np, jaxheur as jh
def factored(x):
    return jnp.linalg.cholesky(3 * np.eye(60) + 0.01 + jnp.diag(x**2)).sum()
jh.sweep(jh.Problem(factored, jh.Box(-1, 1, dim=60)), jh.PSO(), seeds=16, generations=30)
jh.sweep(jh.problems.rosenbrock(dim=40), jh.PSO.adaptive(), seeds=256, generations=60)
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=600).returncode == 0
