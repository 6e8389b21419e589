"""Experiment files: TOML with the same words as `jh.sweep`."""

import contextlib
import itertools
import math
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pydantic

import jaxheur.algorithms  # noqa: F401  (so that they are known by name)
from jaxheur.cli.user_code import UserCode
from jaxheur.core.algorithm import Algorithm
from jaxheur.core.checks import called_with, unknown, whole
from jaxheur.core.domain import Domain
from jaxheur.engine.problem import Problem, as_space
from jaxheur.engine.stopping import rules_of
from jaxheur.problems import catalogue
from jaxheur.spaces import Binary, Box, Choice, Int, Permutation, Real, Space, Unbounded
from jaxheur.spaces.parameters import Parameter
from jaxheur.sweeps.request import Algorithms
from jaxheur.sweeps.sampling import sample

LARGEST_FILE = 10_000_000
MOST_PROBLEMS = 100_000


class _Layout(pydantic.BaseModel, extra="forbid", strict=True):
    """The keys of a file. Each description completes the sentence "It must be ..."."""

    problems: str | dict[str, object] | list[str | dict[str, object]] = pydantic.Field(
        description='a name or table, or a list of them, as in problems = ["sphere"]'
    )
    algorithms: str | list[str | dict[str, object]] | dict[str, str | dict[str, object]] = (
        pydantic.Field(
            description='a list, as in algorithms = ["GA"], or a table each, as in [algorithms.pso]'
        )
    )
    seeds: float | int | list[int] = pydantic.Field(1, description="a count or a list of seeds")
    generations: object = None
    evaluations: object = None
    grid: object = None
    cases: object = None
    stop: object = None
    x0: object = None
    history: object = True
    metrics: object = None
    targets: object = None
    precision: str | None = pydantic.Field(None, description='"float32" or "float64"')
    sample: dict[str, object] | None = pydantic.Field(None, description="a table, [sample]")
    race: dict[str, object] | None = pydantic.Field(None, description="a table, [race]")


def read_experiment(path: Path) -> dict[str, Any]:
    """The arguments of the sweep that a file describes, or under "race" those of its race."""
    with _at(str(path)):
        given = _checked(_parsed(path))
        code = UserCode(path.parent)
        for key in given:
            with _at(key):
                given[key] = code.resolved(given[key])
        arguments: dict[str, Any] = given | {
            "problems": _problems(given["problems"], path.parent),
            "algorithms": _algorithms(given["algorithms"]),
            "grid": _grid(given.get("grid")),
            "precision": str(given["precision"]).strip().lower() if "precision" in given else None,
        }
        with _at("stop"):
            arguments["stop"] = rules_of(given.get("stop"))
        if "race" in given:
            with _at("race"):
                return {
                    "race": _race({key: arguments[key] for key in [*given, "stop"]}, path.parent)
                }
        if "sample" in given:
            with _at("sample"):
                if "grid" in given:
                    raise ValueError("it takes the place of a grid. Leave one out.")
                arguments["grid"] = called_with(sample, _with_settings(arguments.pop("sample")))
        return arguments


def _race(given: dict[str, Any], folder: Path) -> dict[str, object]:
    own, algorithms = _with_settings(given.pop("race")), given.pop("algorithms")
    if len(algorithms) != 1:
        raise ValueError("it tunes one algorithm. List only that one under algorithms.")
    for key in sorted(given.keys() - {"problems", "evaluations", "stop", "precision"}):
        raise ValueError(f"it takes no {key}. Its budget is `evaluations`, and its own `runs`.")
    for key in sorted(own.keys() - (known := ("space", "runs", "key", "test"))):
        raise unknown("key", key, known)
    for key in sorted({"space", "runs", "evaluations"} - {*own, *given}):
        raise ValueError(f"{key} is missing.")
    if "test" in own:
        with _at("test"):
            own["test"] = _problems(own["test"], folder)
    [algorithm] = algorithms.values() if isinstance(algorithms, dict) else algorithms
    return given | own | {"algorithm": algorithm}


def _with_settings(given: Mapping[str, object]) -> dict[str, object]:
    """A table whose `space` gives the range of each of some settings."""
    table = _lowered(given)
    _refuse_strays(table)
    return table | {"space": _space(_grid(table["space"]))} if "space" in table else table


@contextlib.contextmanager
def _at(key: str) -> Iterator[None]:
    """Put the key in front of the message of a mistake."""
    try:
        yield
    except (ValueError, TypeError) as error:
        raise ValueError(f"{key}: {error}").with_traceback(error.__traceback__) from None


def _parsed(path: Path) -> dict[str, object]:
    with path.open("rb") as file:
        content = file.read(LARGEST_FILE + 1)
    if len(content) > LARGEST_FILE:
        raise ValueError(f"it is over {LARGEST_FILE // 10**6} MB. Keep data in a Python file.")
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(
            f"it is not valid TOML: {error}. Look for stray characters or curly quotes."
        ) from None


def _lowered(table: Mapping[str, object]) -> dict[str, object]:
    lowered = {key.lower(): value for key, value in table.items()}
    if len(lowered) < len(table):
        raise ValueError(f"two of the keys {list(table)} differ only in case. Keep one.")
    return lowered


def _checked(table: dict[str, object]) -> dict[str, object]:
    table = _lowered(table)
    if strange := table.keys() - _Layout.model_fields.keys():
        raise unknown("key", min(strange), _Layout.model_fields)
    try:
        _Layout.model_validate(table)
    except pydantic.ValidationError as error:
        key = str(error.errors()[0]["loc"][0])
        fault = f"{key} = {table[key]!r} is wrong" if key in table else f"{key} is missing"
        raise ValueError(f"{fault}. It must be {_Layout.model_fields[key].description}.") from None
    return table


def _problems(given: object, folder: Path) -> list[Problem] | dict[str, Problem]:
    if isinstance(given, dict) and given and all(isinstance(p, Problem) for p in given.values()):
        return given
    problems: list[Problem] = []
    for index, entry in enumerate(given if isinstance(given, list) else [given]):
        with _at(f"problems[{index}]"):
            if isinstance(entry, list | tuple | Problem):
                problems += [entry] if isinstance(entry, Problem) else entry
                continue
            table = _lowered(entry) if isinstance(entry, dict) else {"type": entry}
            _refuse_strays(table)
            problems += [_problem(settings, folder) for settings in _expanded(table)]
    return problems


def _expanded(table: dict[str, object]) -> Iterator[dict[str, object]]:
    """The table once for each combination of the values under `each`."""
    each = table.pop("each", {})
    if not isinstance(each, dict) or not all(isinstance(v, list) and v for v in each.values()):
        raise ValueError("each must be a table of lists, as in each = { dim = [2, 10] }.")
    whole("The number of problems", math.prod(map(len, each.values())), most=MOST_PROBLEMS)
    for values in itertools.product(*each.values()):
        yield table | dict(zip(_lowered(each), values, strict=True))


def _problem(table: dict[str, object], folder: Path) -> Problem:
    if "type" not in table:
        if "objective" not in table:
            raise ValueError('it needs a `type`, or an objective = "file.py:name" and a `space`.')
        built = {"space": _space(table["space"])} if "space" in table else {}
        return called_with(Problem, table | built)
    name, maker = table.pop("name", None), table.pop("type")
    for key in ("path", "data") if isinstance(maker, str) else ("path",):
        if isinstance(path := table.get(key), str):
            table[key] = folder / Path(path).expanduser()
    space = table.pop("space", None) if isinstance(maker, str) else None
    if isinstance(maker, Problem):
        problem = called_with(maker.replace, table) if table else maker
    elif callable(maker):
        problem = called_with(maker, table)
    else:
        problem = catalogue.build(table | {"type": maker})
    if not isinstance(problem, Problem):
        raise ValueError(f"it must be a jh.Problem or a function that makes one, got {problem!r}.")
    if space is not None:
        problem = _within(problem, _space(space))
    return problem if name is None else problem.replace(name=str(name), origin=problem.origin)


def _within(problem: Problem, space: Domain) -> Problem:
    if (type(space), space.dim) != (type(problem.space), problem.space.dim):
        raise ValueError(f"space must be of the kind and size of {problem.space!r}.")
    return problem.replace(space=space)


def _space(given: object) -> Domain:
    with _at("space"):
        if not isinstance(given, dict):
            return as_space(given)
        if _has_parts(given):
            return _named(given)
        return as_space(_built(given, Box, Unbounded, Binary, Permutation, Space))


def _has_parts(table: Mapping[str, object]) -> bool:
    return all(isinstance(value, dict | Parameter | Domain) for value in table.values())


def _named(tables: Mapping[str, object], when: Any = None) -> Space:
    """A table of tables is a `Space`, at any depth. A nested one may have a `when`."""
    parts: dict[str, Any] = dict(tables)
    for name, table in tables.items():
        with _at(name):
            if isinstance(table, dict) and _has_parts(table):
                inner = {key: part for key, part in table.items() if key.lower() != "when"}
                own = next((table[key] for key in table if key not in inner), None)
                parts[name] = _named(inner, _grid(own))
            elif not isinstance(table, Parameter | Domain):
                parts[name] = _built(table, Real, Int, Choice, Box, Binary, Permutation, Space)
    return Space(parts, when=when)


def _built(table: object, *kinds: type) -> object:
    named = {kind.__name__.lower(): kind for kind in kinds}
    settings: dict[str, Any] = _lowered(table) if isinstance(table, dict) else {}
    if (kind := str(settings.pop("type", None)).strip().lower()) not in named:
        raise unknown("type", kind, named)
    if "when" in settings:
        settings["when"] = _grid(settings["when"])
    if kind == "space" and isinstance(settings.get("parameters"), dict):
        settings["parameters"] = _named(settings["parameters"]).parameters
    return called_with(named[kind], settings)


def _algorithms(given: object) -> Algorithms:
    def built(where: str, entry: object, default_type: dict[str, str]) -> Algorithm:
        with _at(where):
            if isinstance(entry, dict):
                entry = entry if "type" in map(str.lower, entry) else default_type | entry
                _refuse_strays(entry)
            recipe = {"type": entry} if isinstance(entry, type) else entry
            return Algorithm.build(recipe, "algorithm")

    if isinstance(given, dict):
        return {name: built(f"algorithms.{name}", given[name], {"type": name}) for name in given}
    listed = given if isinstance(given, list) else [given]
    return [built(f"algorithms[{index}]", entry, {}) for index, entry in enumerate(listed)]


def _refuse_strays(table: Mapping[str, object]) -> None:
    """TOML gives a key to the last [table] above it, which is an easy slip."""
    if not isinstance(table.get("type", ""), str):
        return
    for key in _Layout.model_fields.keys() & table.keys():
        raise ValueError(f"{key} applies to the whole experiment. Move it above the first [table].")


def _grid(given: object) -> object:
    """TOML reads an unquoted `pso.inertia` as nested tables, so join them again."""

    def joined(table: dict[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
        for key, value in table.items():
            if isinstance(value, dict) and "type" not in value:
                yield from joined(value, f"{prefix}{key}.")
            else:
                yield prefix + key, value

    if isinstance(given, list):
        return [_grid(configuration) for configuration in given]
    return dict(joined(given)) if isinstance(given, dict) else given
