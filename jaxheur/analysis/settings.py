"""The settings of a sweep as text, for the report."""

import collections
import functools
import json
from collections.abc import Iterator, Mapping
from typing import Any

from jaxheur.store import codec

MOST_LISTED = 12


def described(manifest: Mapping[str, Any]) -> dict[str, list[tuple[str, Any]]]:
    """A manifest as lists of names and descriptions, by heading."""
    shared, asked = manifest["settings"], manifest["requests"][-1]
    digits = 7 if shared["precision"] == "float32" else 15

    def label(data: Any) -> Any:
        rounded = json.loads(json.dumps(data), parse_float=lambda x: float(f"{float(x):.{digits}}"))
        return codec.label(rounded)

    def problem(entry: Mapping[str, Any]) -> str:
        facts = {"space": entry["space"], "maximize": entry["maximize"] or None}
        facts = entry["budget"] | facts | {"optimum": entry["optimum"]}
        return ", ".join(f"{key}={label(v)}" for key, v in facts.items() if v is not None)

    def algorithm(entry: Mapping[str, Any]) -> str:
        grid = entry["configurations"]
        keys = ", ".join(dict.fromkeys(key for values in grid for key in values))
        return f"{label(entry['settings'])}" + (keys and f"; {len(grid):,} grid points of {keys}")

    ran = collections.defaultdict(list)
    for name, on, settings in _as_run(manifest):
        ran[name, label(settings)].append(on)
    general = {
        "seeds": label(asked["seeds"]),
        "cases": shared["has_cases"] and asked["cases"],
        "stop": " | ".join(str(label(rule)) for rule in shared["stop"]),
        "x0": label(shared["x0"]),
        "precision": shared["precision"],
        "versions": f"jaxheur {asked['jaxheur']}, JAX {shared['jax']}",
        "device": f"{asked['device']}, {asked['cores']} cores",
    }
    return {
        "Sweep": [(name, value) for name, value in general.items() if value],
        "Algorithms as they ran, with defaults filled in": [
            (f"{name} on {_listed(problems)}", text) for (name, text), problems in ran.items()
        ],
        "Algorithms as given": [(n, algorithm(e)) for n, e in manifest["algorithms"].items()],
        "Problems": [(name, problem(entry)) for name, entry in manifest["problems"].items()],
    }


def _as_run(manifest: Mapping[str, Any]) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """For each group: its algorithm and grid values, its problem, and all of its settings.

    A group's name is `'algorithm'{sizes and operators, as JSON} on 'problem'`. Its settings lack
    each number that the grid sweeps, and here they get the values swept.
    """
    problems = {f" on {name!r}": name for name in manifest["problems"]}

    @functools.cache
    def members(algorithm: str, shape: str) -> list[dict[str, Any]]:
        fixed, grid = json.loads(shape), manifest["algorithms"][algorithm]["configurations"]
        return [values for values in grid if fixed.items() <= values.items()]

    for name, group in manifest["groups"].items():
        algorithm = next(each for each in manifest["algorithms"] if name.startswith(repr(each)))
        rest = name.removeprefix(repr(algorithm))
        shape, end = json.JSONDecoder().raw_decode(rest) if rest.startswith("{") else ({}, 0)
        settings, grid = group["settings"], members(algorithm, json.dumps(shape))
        for key in {key for values in grid for key in values} - shape.keys():
            swept = dict.fromkeys(str(values[key]) for values in grid if key in values)
            path = key.removeprefix(f"{algorithm}.").split(".")
            settings = _filled(settings, path, f"{{{_listed(list(swept))}}}")
        fixed = [f"{key.removeprefix(f'{algorithm}.')}={codec.label(shape[key])}" for key in shape]
        yield ", ".join([algorithm, *fixed]), problems[rest[end:]], settings


def _filled(data: Any, path: list[str], text: str) -> Any:
    """`data` with `text` at `path`, if nothing is there."""
    if not path:
        return text if data is None else data
    if not isinstance(data, dict):
        return data
    inner = _filled(data.get(path[0]), path[1:], text)
    return data if inner is None else data | {path[0]: inner}


def _listed(names: list[str]) -> str:
    if len(names) <= MOST_LISTED:
        return ", ".join(names)
    return f"{', '.join(names[:3])}, … {names[-1]} ({len(names):,} in all)"
