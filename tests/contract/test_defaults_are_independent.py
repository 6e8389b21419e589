"""A default depends on the problem and the budget, so a grid changes only what it names."""

import itertools
import math

import numpy as np
import pytest

import jaxheur as jh
import jaxheur.algorithms  # Only what has been imported is among the members.
from jaxheur.core.algorithm import RunSpec
from jaxheur.core.struct import Struct

SPACES = [
    jh.Box(-5, 5, dim=2),
    jh.Box(-5, 5, dim=20),
    jh.Box(-5, 5, dim=300),
    jh.Binary(30),
    jh.Permutation(12),
    jh.Space({"n": jh.Int(0, 9), "r": jh.Real(0, 1), "c": jh.Choice(range(3))}),
    jh.Space({"c": jh.Choice(range(250))}),
]
BUDGETS = [{}, {"evaluations": 600}, {"evaluations": 10_000}, {"generations": 40}]
TRAITS = [{}, {"constrained": True}, {"noisy": True}]
RUNS = [(space, budget | traits) for space in SPACES for budget in BUDGETS for traits in TRAITS]
RUNS += [(jh.Permutation(12), budget | {"hints": frozenset({"distances"})}) for budget in BUDGETS]
KINDS = sorted(set(jh.Algorithm.members().values()), key=lambda kind: kind.__name__)

pytestmark = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)


def configured(algorithm, run):
    (space, facts), objectives = run, 3 if algorithm.has_front else 1
    return algorithm.configure(RunSpec(algorithm.encoding(space), objectives=objectives, **facts))


def flat(node, path=()):
    """The class of each part and the value of each setting, by path."""
    if isinstance(node, tuple) and node and isinstance(node[0], Struct):
        return {k: v for at, item in enumerate(node) for k, v in flat(item, (*path, at)).items()}
    if not isinstance(node, Struct):
        return {path: node}
    found = {path: type(node)}
    for name, value in node.settings().items():
        found |= flat(value, (*path, name))
    return found


def given(algorithm, path, value):
    inner = given(getattr(algorithm, path[0]), path[1:], value) if path[1:] else value
    return algorithm.replace(**{path[0]: inner})


def settings(algorithm, blank):
    """The path and value of each setting, also those of an algorithm inside it."""
    for name, value in algorithm.settings().items():
        yield (name,), value
        if isinstance(value, jh.Algorithm) and type(value) is type(blank.algorithm):
            yield from (((name, *path), inner) for path, inner in settings(value, blank.algorithm))


def test_naming_defaults_changes_nothing(kind):
    sizes = [None, 500]
    for run, blank in itertools.product(RUNS, [kind(population=size) for size in sizes]):
        usual = configured(blank, run)
        assert flat(configured(usual, run)) == flat(usual), run
        assert type(usual.encoding(run[0])) is type(blank.encoding(run[0])), run
        for path, value in settings(usual, blank):
            assert flat(configured(given(blank, path, value), run)) == flat(usual), (run, path)


def test_the_population_switches_nothing_and_makes_no_number_jump(kind):
    step = 4 if kind is jh.Islands else 1
    sizes = [size for size in (*range(1, 65), 100, 101, 104, 1000) if size % step == 0]
    least = kind._rules["population"]["least"]
    for run in RUNS[::2]:
        found = {size: flat(configured(kind(population=size), run)) for size in sizes[least - 1 :]}
        for (small, before), (large, after) in itertools.pairwise(found.items()):
            assert before.keys() == after.keys(), (run, large)
            for path in (path for path in before if before[path] != after[path]):
                assert isinstance(before[path], int | float) or path == ("points",), (run, path)
                if kind is jh.Stages:  # Its stages take a whole number of its generations.
                    assert path[-1] == "population" and after[path] % large == 0, (run, path)
                elif small >= 24 and large == small + step and path != ("points",):
                    # Sizes are rounded to whole numbers, and others follow them.
                    limit = 1.3 if kind.__name__.endswith(("AdaptiveGA", "ParentGA")) else 1.2
                    assert abs(math.log(after[path] / before[path])) < math.log(limit), (run, path)


def alternatives(algorithm, path, value):
    owner = algorithm.algorithm if path[1:] else algorithm
    rules = owner._rules[path[-1]]
    if "family" in rules and path != ("algorithm",):
        return [member() for member in set(rules["family"].members().values())]
    if "range" in rules:
        return [float(np.clip(0.3, *rules["range"]))]
    return rules.get("allowed") or ([(value or rules["least"]) + 1] if "least" in rules else [])


# Sizes that others follow by a formula, and two settings that take the place of others.
FOLLOWERS = {
    "survivors": {"parents", "expansion", "stall"},
    "parents": {"expansion", "stall"},
    "chains": {"population"},
    "constriction": {"inertia", "cognitive", "social"},
    "start_temperature": {"start_acceptance"},
}


def test_a_setting_changes_no_other(kind):
    compared = 0
    for run in RUNS[::5] + RUNS[-2:]:
        blank = kind()
        usual = configured(blank, run)
        unset = {(name,): None for name in kind._rules}
        for path, value in (unset | dict(settings(usual, blank))).items():
            if path[-1] in ("population", "islands"):
                continue
            free = {path[-1], *FOLLOWERS.get(path[-1], ())}
            for other in alternatives(usual, path, value):
                try:
                    changed = flat(configured(given(blank, path, other), run))
                except ValueError as refusal:
                    assert any(word in str(refusal) for word in ("fit", "needs", "exceed"))
                    continue
                compared += 1
                for place, default in flat(usual).items():
                    assert free & set(place) or changed[place] == default, (run, path, place)
    assert compared or kind in (jh.RandomSearch, jh.GridSearch, jh.Stages)
