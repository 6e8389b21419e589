import dataclasses
import functools
import importlib
import linecache
import os
import subprocess
import sys
import threading

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import jaxheur as jh
from jaxheur.host.identity import content_hash, fingerprint
from jaxheur.store.fingerprints import change, merged

HELPER = "def helper(x):\n    return x + {n}\n"
DECORATOR = "def deco(g):\n    def wrapper(x):\n        return g(x)\n    return wrapper\n"
MODEL = "class Model:\n    def run(self, x):\n        return helper(x)\n"
PROGRAMS = {
    "itself": "def f(x):\n    return x + {n}",
    "default": "def f(x, n={n}):\n    return x + n",
    "lambda": "g, f = lambda x: x, lambda x: {n}",
    "inner lambda": "f = (lambda: lambda x: x + {n})()",
    "helper": HELPER + "def middle(x):\n    return helper(x) or f(x)\nf = lambda x: middle(x)",
    "nested code": HELPER + "def f(x):\n    return sum(helper(v) for v in x)",
    "closure": HELPER + "f = (lambda g: lambda x: g(x))(helper)",
    "helper as a default": HELPER + "def f(x, *, g=helper):\n    return g(x)",
    "partial": HELPER + "f = functools.partial(lambda g, x: g(x), helper)",
    "partial's data": "f = functools.partial(np.dot, np.full(2, {n}))",
    "decorated": DECORATOR + "@deco\ndef f(x):\n    return x + {n}",
    "decorator": DECORATOR.replace("g(x)", "g(x) + {n}") + "f = deco(abs)",
    "cached": HELPER + "g = functools.cache(helper)\nf = lambda x: g(x)",
    "jitted": HELPER + "f = jax.jit(jax.vmap(lambda x: helper(x)))",
    "vectorized": HELPER + "f = np.vectorize(helper)",
    "method": HELPER + MODEL + "f = Model().run",
    "object": HELPER + MODEL + "model = Model()\nf = lambda x: model.run(x)",
    "inherited": HELPER + MODEL + "class F(Model):\n    __call__ = lambda s, x: s.run(x)\nf = F()",
    "property": "class F:\n    n = property(lambda s: {n})\n    def __call__(s, x): s.n\nf = F()",
}


def known_as(function, **how):
    return fingerprint(jh.Problem(jh.PythonObjective(function, **how), [(0, 1)]))


@pytest.fixture(params=["file", "notebook", "no source"])
def defined(request, tmp_path, monkeypatch):
    """Runs a program, each time under another name, and gives its `f`."""
    numbers = iter(range(99))

    def define(program):
        name, program = f"cell_{next(numbers)}", f"import functools, jax, numpy as np\n{program}\n"
        module, path = type(sys)("program"), tmp_path / f"{name}.py"
        monkeypatch.setitem(sys.modules, "program", module)
        if request.param == "file":
            path.write_text(program)
            module.__file__ = str(path)
        elif request.param == "notebook":
            cell = len(program), None, program.splitlines(True), str(path)
            monkeypatch.setitem(linecache.cache, str(path), cell)
        exec(compile(program, path, "exec"), vars(module))
        return module.f

    define.has_source = request.param != "no source"
    return define


@pytest.mark.parametrize("name", PROGRAMS)
def test_an_edit_to_any_code_that_it_reaches_is_a_change(defined, name):
    first, moved, other = (
        known_as(defined(before + PROGRAMS[name].format(n=n)))
        for before, n in [("", 1), ("# A comment.\nunused = 1\n", 1), ("", 2)]
    )
    assert change(first, moved) is None
    # Without source, a default is data, which only a call shows.
    assert bool(change(first, other)) == (defined.has_source or name != "default")


def test_the_rest_of_a_lambdas_line_and_a_namesake_of_an_attribute_do_not_count(defined):
    program = "def run(): return {n}\nf, evaluations, g = lambda x: x.run(), {n}, lambda: {n}"
    assert change(*(known_as(defined(program.format(n=n))) for n in (1, 2))) is None


def test_a_function_of_the_users_module_counts_and_is_named(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def known_with(source):
        (tmp_path / "simulator.py").write_text(source)
        sys.modules.pop("simulator", None)
        simulator = importlib.import_module("simulator")
        return known_as(lambda x: simulator.helper(x))

    first = known_with(HELPER.format(n=1))
    assert change(first, known_with(HELPER.format(n=1) + "def other(): pass")) is None
    assert "changed in 'helper'" in change(first, known_with(HELPER.format(n=22)))


def test_state_and_variables_with_no_value_yet_do_not_count():
    @dataclasses.dataclass
    class Counter:
        calls: int = 0

        def __call__(self, x):
            self.calls += 1
            return late

    before = known_as(counter := Counter())
    late = 1
    counter(0)
    assert known_as(counter) == before


def test_the_first_version_is_adopted_and_only_own_source_counts_under_it(defined):
    def known(n, version=None, own="helper(x)"):
        return known_as(defined(f"{HELPER.format(n=n)}f = lambda x: {own}"), version=version)

    assert "version" in change(known(1, 0), known(1, "a"))
    assert change(known(1), known(2, "a")) is None
    assert "source" in change(known(1), known(1, "a", own="-helper(x)"))
    stored = merged(known(1), known(2, "a"))
    assert stored["objective version"] == "a"
    assert change(stored, known(3, "a")) is None
    assert "version" in change(stored, known(1, "b"))
    assert "'helper'" in change(stored, known(2))
    assert change(stored, known(1)) is None
    assert merged(stored, known(1)) == stored


def test_a_version_stands_only_for_its_own_function(defined):
    def known(n):
        constraint = defined(f"{HELPER.format(n=n)}f = lambda x: helper(x)")
        objective = jh.PythonObjective(abs, version=1)
        return fingerprint(jh.Problem(objective, [(0, 1)], inequality=constraint))

    assert "'helper'" in change(known(1), known(2))


@dataclasses.dataclass(slots=True)
class Settings:
    rate: float


def ring(n):
    items = [n]
    items.append(items)
    return items


@pytest.mark.parametrize(
    "make",
    [
        lambda n: n,
        lambda n: {"a": [1, (n, None)], 2: {"b", "c"}},
        lambda n: {"a", n},
        lambda n: np.where(np.arange(5000) == 2500, n, 0),
        lambda n: np.zeros((n, 3 - n)),
        lambda n: np.array(["a", n], object),
        lambda n: np.array([n], "datetime64[D]"),
        lambda n: np.ma.masked_equal([1, 2], n),
        lambda n: jnp.full(3, n),
        jax.random.key,
        lambda n: pd.DataFrame({"a": [1.0, 2.0], "b": ["x", str(n)]}),
        lambda n: pd.DataFrame({n: [1.0]}),
        lambda n: pd.Series([1], index=[n]),
        lambda n: pd.Series(["a", str(n)], dtype="category"),
        lambda n: pd.Timestamp(2020, 1, n),
        lambda n: scipy.sparse.csr_array([[0, n]]),
        lambda n: (Settings(n), threading.Lock(), np),
        lambda n: [None, lambda x: x, lambda x: -x][n],
        lambda n: [None, np.sum, np.sin][n],
        lambda n: functools.partial(max, n),
        np.random.default_rng,
        ring,
    ],
)
def test_data_is_known_by_its_content(make):
    assert content_hash(make(1)) == content_hash(make(1)) != content_hash(make(2))


def test_equal_data_is_the_same_however_it_was_built():
    table = pd.DataFrame({"a": np.arange(9.0)})
    table["b"] = 2 * table["a"]
    array = np.arange(6.0).reshape(2, 3)
    assert content_hash(table) == content_hash(table.copy())
    assert content_hash([array, array]) == content_hash([np.asfortranarray(array), array.copy()])
    assert content_hash({"a": 1, "b": 2}) == content_hash({"b": 2, "a": 1})


def test_another_process_knows_a_function_and_its_data_as_the_same(tmp_path):
    program = (
        "import dataclasses, functools, jax.numpy as jnp, pandas as pd, jaxheur as jh\n"
        "from jaxheur.host.evaluating import journal_of\n"
        "@dataclasses.dataclass\n"
        "class Settings:\n"
        "    words: set\n"
        "def known(word): return word in {'a', 'b', 'c', 'd'}\n"
        "def f(data, x, args): return sum(map(known, Settings(data).words))\n"
        "data = Settings(set('abcdefgh')), jnp.ones(3), pd.DataFrame({'a': ['x', 'y'], 'b': 1})\n"
        "f = jh.PythonObjective(functools.partial(f, data))\n"
        "print(journal_of(jh.Problem(f, [(0, 1)], args=data), '.').identity)"
    )
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": seed}, text=True
        )
        for seed in "12"
    )
    assert first == second
    assert "objective/known" in first
