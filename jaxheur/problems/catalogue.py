"""Built-in problems by name, for experiment files and stored sweeps."""

from collections.abc import Mapping

from jaxheur import problems
from jaxheur.core.checks import called_with, unknown
from jaxheur.engine.problem import Problem


def build(recipe: Mapping[str, object]) -> Problem:
    """The problem that a recipe describes: the `type` of a built-in one, and its arguments."""
    arguments = dict(recipe)
    name = str(arguments.pop("type")).strip().lower()
    if name not in problems.__all__:
        raise unknown("problem", name, problems.__all__)
    problem: Problem = called_with(getattr(problems, name), arguments)
    return problem
