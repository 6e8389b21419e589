import argparse
import dataclasses
import datetime
import functools
import logging
import os
import subprocess
import sys
import threading
import time

import jax
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import jaxheur as jh
from jaxheur.host.identity import fingerprint

DATA = np.zeros(3)
TOTAL = 0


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


@dataclasses.dataclass(slots=True)
class Settings:
    rate: float

    @property
    def doubled(self):
        return 2 * self.rate


def closed_over(value):
    return lambda x: value


def scaled(settings, x):
    return settings.rate * x


def network(gain):
    class Network:
        def forward(self, x):
            return gain * x

    return closed_over(Network)


def filling_in(depth):
    settings = {"depth": depth, "rate": None}

    def objective(x):
        settings["rate"] = x
        return settings["depth"] * settings["rate"]

    return objective


def copying(settings):
    def objective(x):
        model = Model(x)
        model.rate = settings.rate
        return model(x)

    return objective


def failing_above(limit):
    def objective(x):
        if x[0] > limit:
            raise ValueError
        return 0

    return objective


@pytest.mark.parametrize(
    "make",
    [
        closed_over,
        failing_above,
        network,
        filling_in,
        lambda n: copying(Settings(n)),
        lambda n: closed_over(datetime.date(2020, 1, n)),
        lambda n: closed_over(np.vectorize(closed_over(n))),
        lambda n: closed_over([known_as, scaled, [known_as, scaled][n - 1]]),
        lambda n: (lambda settings: lambda x: dataclasses.asdict(settings))(Settings(n)),
        lambda n: (lambda column: lambda x: column.add(x))(pd.Series([n])),
        lambda n: closed_over(f"data-{n}.csv"),
        lambda n: closed_over({"layers": [8, n]}),
        lambda n: closed_over({(0, n): np.ones(1)}),
        lambda n: closed_over({"a", n}),
        lambda n: closed_over([np.ones(1), np.full(1, n)]),
        lambda n: closed_over(scipy.sparse.csr_array([[0, n]])),
        lambda n: closed_over([np.sum, np.max, np.mean][n]),
        lambda n: closed_over([None, lambda x: x, scaled][n]),
        lambda n: closed_over(functools.cache(closed_over(n))),
        lambda n: closed_over(functools.partial(scaled, n)),
        lambda n: (lambda settings: lambda x: settings.doubled)(Settings(n)),
        lambda n: (lambda settings: lambda x: scaled(settings, x))(argparse.Namespace(rate=n)),
        Model,
    ],
)
def test_another_setting_or_helper_makes_another_function(make):
    first, same, other = (known_as(make(n)) for n in (1, 1, 2))
    assert first.split()[0] == same.split()[0] != other.split()[0]


def test_logs_counters_caches_and_interruptions_do_not_count():
    def make(started, limit):
        calls, counts, cache, count = [], {"calls": 0}, {}, 0
        options, lock = argparse.Namespace(scale=2, quiet=limit, log=[]), threading.Lock()

        def objective(x):
            global TOTAL
            nonlocal count
            with lock:
                TOTAL, count = TOTAL + 1, count + 1
            counts["calls"] += 1
            calls.append(x)
            options.log.append(len(calls))
            if count > limit:
                raise KeyboardInterrupt
            if not options.quiet:
                logging.getLogger().debug(time.time() - started)
            return cache.setdefault(x, options.scale * x)

        return objective

    used = make(0.0, 5)
    before = known_as(used)
    assert used(1.0) == 2
    assert before == known_as(used) == known_as(make(1.0, 9))


def test_a_structure_that_holds_itself_is_known_too():
    ring = [1]
    ring.append(ring)
    before = known_as(closed_over(ring))
    ring[0] = 2
    assert known_as(closed_over(ring)) != before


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


def test_what_an_object_assigns_to_itself_does_not_count():
    model = Model(np.ones(3))
    before = known_as(model)
    model(np.ones(3))
    assert known_as(model) == before


def test_a_variable_may_have_no_value_yet():
    def early(x):
        return late

    before = known_as(early)
    late = 1
    assert known_as(early) != before


def test_equal_tables_are_the_same_however_they_were_built():
    table = pd.DataFrame({"a": np.arange(9.0)})
    table["b"] = 2 * table["a"]
    assert known_as(closed_over(table)) == known_as(closed_over(table.copy()))


def test_a_module_that_is_imported_in_the_call_counts(tmp_path, monkeypatch):
    def importing(x):
        from simulator import run

        return run(x)

    def known_with(source):
        (tmp_path / "simulator.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path)
        return known_as(importing)

    assert known_with("run = abs") == known_with("run = abs") != known_with("run = sum")


def test_another_process_knows_a_function_as_the_same(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import dataclasses, jaxheur as jh\n"
        "from jaxheur.host.identity import fingerprint\n"
        "WORDS = set('abcdefgh')\n"
        "@dataclasses.dataclass\n"
        "class Settings:\n"
        "    rate: float = 1.0\n"
        "def known(word): return word in {'a', 'b', 'c', 'd'}\n"
        "def f(x, settings=Settings()): return settings.rate * sum(map(known, WORDS))\n"
        "print(fingerprint(jh.Problem(jh.PythonObjective(f), [(0, 1)])))"
    )
    first, second = (
        subprocess.check_output([sys.executable, script], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert first == second
    assert b" WORDS:" in first
