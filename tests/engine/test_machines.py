"""Other versions of XLA, and containers."""

import jax
import jax.numpy as jnp
import psutil
import pytest

import jaxheur as jh
from jaxheur.engine import compiler_options, memory


def test_an_option_that_xla_refuses_is_left_out_and_the_others_are_kept(monkeypatch, compilations):
    usual, compile, used = compiler_options._cpu_options, jax.stages.Lowered.compile, []

    def watched(lowered, options):
        used.append(options)
        return compile(lowered, options)

    def solve(objective):
        used.clear()
        problem = jh.Problem(objective, [(-5, 5)] * 2)
        return jh.solve(problem, jh.RandomSearch(), key=0, generations=50).value

    strange = {"xla_cpu_renamed": True, "xla_cpu_prefer_vector_width": "of another type"}
    monkeypatch.setenv("JAXHEUR_CACHE", "off")
    monkeypatch.setattr(compiler_options, "_refused", set())
    monkeypatch.setattr(compiler_options, "_cpu_options", lambda *given: usual(*given) | strange)
    monkeypatch.setattr(jax.stages.Lowered, "compile", watched)
    assert solve(lambda x: jnp.sum(jnp.cosh(x - 1))) < 2.1
    assert "xla_disable_hlo_passes" in used[-1]
    assert not strange.keys() & used[-1].keys()
    with compilations() as compiled:
        assert solve(lambda x: jnp.prod(jnp.cosh(x - 1))) < 1.1
    assert len(used) == len(compiled) == 2  # The start and the loop, each at its first try.


@pytest.mark.parametrize(
    ("own", "files", "limit"),
    [
        ("0::/", {"memory.max": "600000000"}, 6e8),
        ("0::/job/step", {"job/memory.max": "600000000", "job/step/memory.max": "max"}, 6e8),
        ("5:cpu:/\n4:memory:/docker/a:b\n0::/", {"memory/memory.limit_in_bytes": "600000000"}, 6e8),
        ("4:memory:/job", {"memory/job/memory.limit_in_bytes": "600000000"}, 6e8),
        ("4:memory:/", {"memory/memory.limit_in_bytes": "9223372036854771712"}, None),
        ("0::/", {"memory.max": "max"}, None),
        (None, {}, None),
    ],
)
def test_the_memory_check_follows_a_containers_limit(monkeypatch, tmp_path, own, files, limit):
    for name, content in (files | ({"own": own} if own else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(memory, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    assert memory.host_bytes() == (limit or psutil.virtual_memory().total)
    if limit:
        with pytest.raises(ValueError, match=r"machine has 0\.6 GB"):
            memory.require(400_000_000, "This", "Lower it.")
