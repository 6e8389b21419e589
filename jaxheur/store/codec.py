"""Settings and spaces as JSON data, and back. Reading builds only jaxheur's own classes."""

import json
import math
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np

from jaxheur.core import optimizers, schedules
from jaxheur.core.domain import Domain
from jaxheur.core.struct import Struct, is_built_in
from jaxheur.core.tracing import Function, digest, source_digest, without_addresses
from jaxheur.core.types import Array
from jaxheur.spaces import Binary, Box, Choice, Int, Permutation, Real, Space, Unbounded
from jaxheur.spaces.parameters import Parameter
from jaxheur.spaces.when import Levels, When

LONGEST_ARRAY = 100_000


def to_data(value: object) -> Any:
    """`value` as JSON data. What JSON cannot hold is tagged by a key that starts with `$`."""
    if isinstance(value, np.ndarray | np.generic | jax.Array):
        if value.size > LONGEST_ARRAY:
            return {"$opaque": f"array {digest(value)}"}
        return to_data(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Function):
        return {"$opaque": f"function {value.fingerprint}"}
    if described := optimizers.description(value):
        return {"$opaque": described}
    if isinstance(value, Struct):
        cls = type(value)
        name = {"type": cls.__name__} if is_built_in(cls) else {"$class": cls.__name__}
        return name | to_data(value.settings())
    if isinstance(value, Mapping):
        return {str(key): to_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [to_data(item) for item in value]
        return items if isinstance(value, list) else {"$tuple": items}
    if hasattr(value, "__code__") and hasattr(value, "__name__"):
        return {"$opaque": f"{value.__name__} {source_digest(value)}"}
    return {"$opaque": without_addresses(value)}


def settings_data(value: object) -> Any:
    """An algorithm or one of its settings as data; optax schedules by what they compute."""
    value = optimizers.wrapped(value)
    return to_data(value if isinstance(value, str | Mapping) else schedules.traced(value))


def from_data(data: object) -> Any:
    """The inverse of `to_data`. Structs stay dicts, for `build`; what is opaque becomes text."""
    if isinstance(data, list):
        return [from_data(item) for item in data]
    if not isinstance(data, dict):
        return data
    if "$tuple" in data:
        return tuple(from_data(data["$tuple"]))
    if "$float" in data:
        return float(data["$float"])
    return data.get("$opaque") or {key: from_data(item) for key, item in data.items()}


def is_complete(data: object) -> bool:
    """Whether the data describes its value in full, with no code of the user's left out."""
    text = json.dumps(data)
    return '"$opaque":' not in text and '"$class":' not in text


def label(data: object) -> object:
    """What a table shows for a setting: a number, or text such as `Tournament(size=3)`."""
    if isinstance(data, list):
        return f"({', '.join(str(label(item)) for item in data)})"
    if not isinstance(data, dict):
        return data
    if "function" in data:
        return f"schedule {digest(json.dumps(data).encode())[:6]}"
    fields = dict(data)
    if (name := fields.pop("type", None) or fields.pop("$class", None)) is None:
        return label(next(iter(fields.values()), ""))
    return f"{name}({', '.join(f'{key}={label(item)}' for key, item in fields.items())})"


def space_data(space: Domain) -> dict[str, object]:
    """A space as data."""
    if isinstance(space, Space):
        return {"type": "Space", "parameters": _parts_data(space)}
    if not isinstance(space, Box):
        return {"type": type(space).__name__, "n": space.dim}
    shapes = space.structure.unflatten([f"{list(shape)}" for shape in space.shapes])
    if not _is_plain(shapes):
        leaves = jax.tree.leaves_with_path(shapes)
        shapes = {f"{i:04} {jax.tree_util.keystr(path)}": s for i, (path, s) in enumerate(leaves)}
    if isinstance(space, Unbounded):
        x0, scale = map(_shortened, (space.x0, space.scale))
        return {"type": "Unbounded", "x0": x0, "scale": scale, "shapes": to_data(shapes)}
    lower, upper, *start = map(_shortened, (space.lower, space.upper, *(space.start or ())))
    data = {"type": "Box", "lower": lower, "upper": upper, "shapes": to_data(shapes)}
    return data | {"start": start} if start else data


def _shortened(numbers: Array) -> object:
    """One number, if all are the same."""
    return numbers[0].item() if np.ptp(numbers) == 0 else numbers.tolist()


def _is_plain(tree: object) -> bool:
    if type(tree) is dict:
        return all(isinstance(key, str) and _is_plain(item) for key, item in tree.items())
    if type(tree) is list or type(tree) is tuple:
        return all(map(_is_plain, tree))
    return isinstance(tree, str)


def _parts_data(space: Space) -> list[dict[str, object]]:
    """Keys that are not in use are left out, since this data identifies journals and stores."""
    own = {part.path: part.own for part in space.genome.parts}
    listed = []
    for name, part in space.parameters.items():
        data: dict[str, object] = {"name": name, "type": type(part).__name__}
        if isinstance(part, Domain):
            data |= space_data(part)
        elif isinstance(part, Choice):
            data |= {"options": to_data(list(part.options)), "index": part.index}
        else:
            data |= to_data({"lower": part.lower, "upper": part.upper, "log": bool(part.log)})
        more = {
            "step": to_data(getattr(part, "step", None)),
            "shape": list(getattr(part, "shape", ())),
            "when": [[parent, list(levels)] for parent, levels in own[name,]],
        }
        listed.append(data | {key: value for key, value in more.items() if value})
    return listed


def space_from_data(data: Mapping[str, object]) -> Domain:
    """The inverse of `space_data`."""
    try:
        return _space(from_data(data))
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise ValueError(f"The stored space is malformed ({error!r}).") from None


def _part(data: dict[str, Any]) -> Parameter | Domain:
    when = {name: Levels(map(int, levels)) for name, levels in data.pop("when", ())}
    kinds = {kind.__name__: kind for kind in (Real, Int, Choice)}
    if data["type"] in kinds:
        parameter: Parameter = kinds[data.pop("type")](**data, when=when)
        return parameter
    return _space(data).replace(when=When.of("Space", when))


def _space(data: dict[str, Any]) -> Domain:
    if data["type"] == "Space":
        return Space({part.pop("name"): _part(part) for part in data["parameters"]})
    if data["type"] not in ("Box", "Unbounded"):
        return {"Binary": Binary, "Permutation": Permutation}[data["type"]](data["n"])
    template = jax.tree.map(lambda shape: np.broadcast_to(0.0, json.loads(shape)), data["shapes"])
    box = Box.like(template, 0, 0)
    if data["type"] == "Unbounded":
        x0, scale = (np.broadcast_to(data[name], box.dim) for name in ("x0", "scale"))
        return Unbounded(x0, scale).replace(structure=box.structure, shapes=box.shapes)
    flat = Box(data["lower"], data["upper"], dim=box.dim, start=data.get("start"))
    return box.replace(lower=flat.lower, upper=flat.upper, start=flat.start)
