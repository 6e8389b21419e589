import jax
import numpy as np
import pandas as pd
import pytest

import jaxheur as jh
from jaxheur.host.identity import fingerprint

DATA = np.zeros(3)


def known_as(function):
    return fingerprint(jh.Problem(jh.PythonObjective(function), [(0, 1)]))


def in_a_generator(x):
    return sum(DATA[i] * x[0] for i in range(3))


class Model:
    def __init__(self, data):
        self.data = data

    def __call__(self, x):
        self.last = np.array(x)
        return (self.data + self.last).sum()


@pytest.mark.parametrize(
    "make",
    [
        lambda data: lambda x: data @ x,
        lambda data: lambda x, *, weights=data: weights @ x,
        lambda data: (lambda table: lambda x: table.sum())(pd.DataFrame({"a": data})),
        lambda data: (lambda keys: lambda x: keys)(jax.vmap(jax.random.key)(data.astype(int))),
        Model,
        lambda data: Model(data).__call__,
    ],
    ids=["closure", "default", "table", "keys", "object", "method"],
)
def test_other_data_makes_another_function(make):
    first, same, other = (known_as(make(np.full(3, value))) for value in (1.0, 1.0, 2.0))
    assert first == same != other


def test_a_global_counts_even_in_inner_code(monkeypatch):
    before = known_as(in_a_generator)
    monkeypatch.setitem(globals(), "DATA", np.ones(3))
    assert known_as(in_a_generator) != before


def test_what_a_function_assigns_or_lacks_so_far_does_not_count():
    def early(x):
        return late

    model = Model(np.ones(3))
    before = known_as(model), known_as(early)
    model(np.ones(3))
    late = 1
    assert (known_as(model), known_as(early)) == before
