"""Built-in problems by name, for experiment files and stored sweeps."""

import inspect
from collections.abc import Mapping
from typing import Any

from jaxheur import problems
from jaxheur.core.checks import unknown
from jaxheur.engine.problem import Problem


def build(recipe: Mapping[str, Any]) -> Problem:
    """The problem that a recipe describes: the `type` of a built-in one, and its arguments."""
    arguments = dict(recipe)
    name = str(arguments.pop("type")).strip().lower()
    if name not in problems.__all__:
        raise unknown("problem", name, problems.__all__)
    maker = getattr(problems, name)
    parameters = inspect.signature(maker).parameters
    if strange := arguments.keys() - parameters.keys():
        raise unknown(f"{name} setting", min(strange), parameters)
    for parameter in parameters.values():
        if parameter.default is parameter.empty and parameter.name not in arguments:
            raise ValueError(f"{name} needs `{parameter.name}`.")
    return maker(**arguments)
