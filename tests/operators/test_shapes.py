"""A user's operator that returns the wrong shape is named while the run is traced."""

import subprocess
import sys

import jax.numpy as jnp
import pytest

import jaxheur as jh
from jaxheur import operators as op

SPHERE = jh.problems.sphere(3)


class OneShort(op.Selection):
    def __call__(self, key, cost, count):
        return jnp.arange(count - 1)


class OneChild(op.Crossover):
    def __call__(self, key, a, b, space):
        return (a + b).mean(axis=0) / 2


class OneGene(op.Mutation):
    def __call__(self, key, x, space):
        return x[:, :1]


class Everyone(op.Survival):
    def __call__(self, parents, children):
        return parents.joined(children)


class OneCost(op.Survival):
    def __call__(self, parents, children):
        return op.Population(children.x, children.cost.min())


class Scalar(op.Topology):
    def __call__(self, key, cost):
        return cost.argmin()


class Transposed(op.Boundary):
    def __call__(self, key, x, space):
        return x.T


class ClippedToTransposed(Transposed, op.Clip):
    pass


@pytest.mark.parametrize(
    ("algorithm", "name", "shape"),
    [
        (jh.GA(selection=OneShort()), "OneShort", "(9,)"),
        (jh.GA(crossover=OneChild()), "OneChild", "(8, 3)"),
        (jh.GA(mutation=OneGene()), "OneGene", "(8, 3)"),
        (jh.GA(survival=Everyone()), "Everyone", "(8, 3)"),
        (jh.GA(survival=OneCost()), "OneCost", "(8,)"),
        (jh.Islands(islands=2, mutation=OneGene()), "OneGene", "(4, 3)"),
        (jh.SA(mutation=OneGene()), "OneGene", "(8, 3)"),
        (jh.PSO(topology=Scalar()), "Scalar", "(1,) or (8,)"),
        (jh.PSO(boundary=Transposed()), "Transposed", "(8, 3)"),
        (jh.CLPSO(boundary=ClippedToTransposed()), "ClippedToTransposed", "(8, 3)"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_shape_names_the_operator(algorithm, name, shape):
    with pytest.raises(ValueError) as caught:
        jh.solve(SPHERE, algorithm.replace(population=8), key=0, generations=3)
    assert f"{name} must return an array of shape {shape}" in str(caught.value)


@pytest.mark.parametrize("count", [1, 8])
def test_a_topology_gives_one_leader_or_one_each(count):
    class Best(op.Topology):
        def __call__(self, key, cost):
            return jnp.full(count, cost.argmin())

    result = jh.solve(SPHERE, jh.PSO(population=8, topology=Best()), key=0, generations=30)
    assert result.value < 0.1


def test_built_in_operators_do_not_import_chex():
    code = (
        "import sys, jaxheur as jh;"
        "jh.solve(jh.problems.sphere(), jh.PSO(), key=0, generations=2);"
        "assert 'chex' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_boundary_may_give_one_point_for_all_particles():
    class Corner(op.Boundary):
        def __call__(self, key, x, space):
            return space.lower

    problem = jh.Problem(lambda x: x.sum(), [(0, 1)] * 2)
    assert jh.solve(problem, jh.PSO(boundary=Corner()), key=0, generations=20).value == 0
