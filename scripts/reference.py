"""Writes docs/reference.md. Usage: .venv/bin/python scripts/reference.py

griffe reads the docstrings from the source, those of attributes included. Defaults and ranges come
from the imported objects, since a field's declaration, such as `number(0.5, low=0)`, is a call.
"""

import dataclasses
import doctest
import enum
import functools
import inspect
import math
import pkgutil
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import griffe

import jaxheur
from jaxheur.core.struct import Struct, is_built_in
from jaxheur.operators.base import ANY_SPACE

ROOT = Path(__file__).parents[1]

# Each section's title, the pages that explain it, and its names in `jaxheur`. A module stands for
# its public names.
SECTIONS = [
    (
        "One run",
        "[Tutorial](tutorial.md), [constraints](constraints.md), [recording](recording.md)",
        "minimize solve init Problem Evaluation Result Status History Now",
    ),
    (
        "Many runs",
        "[Sweeps](sweeps.md), [large sweeps](scaling.md), [analysis](analysis.md)",
        "sweep load Runs Runs.plot",
    ),
    ("Tuning an algorithm", "[Racing and samples](racing.md)", "race Race sample"),
    (
        "Spaces",
        "[Spaces](spaces.md)",
        "Box Unbounded Binary Permutation Space Real Int Choice Domain",
    ),
    (
        "Stop rules",
        "[Tutorial](tutorial.md#budget-and-stopping)",
        "Target Stall MeanChange VarianceChange",
    ),
    ("Schedules", "[Tutorial](tutorial.md#schedules)", "schedules"),
    ("Genetic algorithms", "[GA](ga.md)", "GA Islands AdaptiveGA MultiParentGA"),
    ("Particle swarms", "[PSO](pso.md)", "PSO CLPSO AdaptivePSO"),
    ("Annealing and ant colonies", "[SA and ACO](sa-aco.md)", "SA ACO"),
    ("DE, CMA-ES and restarts", "[DE and CMA-ES](de-cmaes.md)", "DE CMAES Restarts"),
    (
        "Stages and local searches",
        "[Stages and local searches](stages.md)",
        "Stages NelderMead TrustRegion CoordinateSearch",
    ),
    ("Many variables", "[Evolution strategies](es.md)", "ES SNES"),
    (
        "Algorithms for small budgets",
        "[Tuning](tuning.md#algorithms-for-small-budgets)",
        "RandomSearch GridSearch SurrogateSearch",
    ),
    (
        "Several objectives",
        "[Fronts](fronts.md)",
        "Front NSGA2 NSGA3 SMSEMOA MOEAD SMPSO",
    ),
    ("Operators", "[GA](ga.md), [PSO](pso.md), [SA and ACO](sa-aco.md)", "operators"),
    ("Test problems", "[Sweeps](sweeps.md#problems-and-algorithms)", "problems"),
    (
        "Objectives outside JAX",
        "[Tuning](tuning.md)",
        "AskTell PythonObjective integrations.sklearn.HeuristicSearchCV "
        "integrations.optuna.Sampler",
    ),
    ("Pictures of problems", "[Analysis](analysis.md)", "plots"),
    (
        "Your own algorithms",
        "[Extending](extending.md)",
        "Algorithm Context Fitness Struct static draws",
    ),
]

# Classes that users reach through a public name, and where they are defined.
UNEXPORTED = {
    "Runs.plot": "api.run_plots.RunPlots",
    "Domain": "core.domain.Domain",
    "AdaptiveGA": "algorithms.adaptive_ga.AdaptiveGA",
    "MultiParentGA": "algorithms.adaptive_ga.MultiParentGA",
    "AdaptivePSO": "algorithms.adaptive_pso.AdaptivePSO",
}

# Classes that users get or subclass, and never call.
NOT_CALLED = "Result Status History Now Race Runs Runs.plot Domain Context Struct"

# Members without an underscore that only the package's other layers use, by the class that
# defines them. A class alone stands for all that it defines.
INTERNAL = {
    *("Named", "Stop", "Operator.fitted", "LocalSearch.fitted_to", "Restarts.of", "History.of"),
    *("Problem.origin", "Problem.on", "Problem.hints_in", "Result.log", "Now.of"),
    *("Choice.option", "Choice.position"),
}

PREFACE = """\
# Interface reference

<!-- Written by scripts/reference.py from the docstrings. Edit those, and run it again. -->

Every public name of `import jaxheur as jh`, with its arguments and defaults. The package ships \
their types. [Experiments](experiments.md) has the commands `jaxheur init`, `run` and `report`.

A setting of an algorithm or operator whose default is `None` is off, or is chosen to suit the \
run; `result.algorithm` shows the choice. A *number* can be swept without compiling again, and a \
*static* setting shapes the program. An operator can be given as itself, by name, or as a dict \
with a `type`.

| Section | Names | Explained in |
| --- | --- | --- |"""


def page() -> str:
    """The whole of docs/reference.md."""
    listed = {name for _, _, names in SECTIONS for name in names.split()}
    if missing := set(jaxheur.__all__) - listed:
        raise SystemExit(f"Add {', '.join(sorted(missing))} to SECTIONS in scripts/reference.py.")
    index, blocks = [PREFACE], []
    for title, pages, names in SECTIONS:
        anchor = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
        shown = ", ".join(f"`{name}`" for name in names.split())
        index.append(f"| [{title}](#{anchor}) | {shown} | {pages} |")
        blocks += [f"## {title}", f"Explained in: {pages}."]
        for name in names.split():
            blocks += entry(name, resolved(name))
    return "\n\n".join(["\n".join(index), *filter(None, blocks)]) + "\n"


def resolved(name: str):
    return pkgutil.resolve_name(f"jaxheur.{UNEXPORTED.get(name, name)}")


@functools.cache
def package() -> griffe.Module:
    return griffe.load("jaxheur", search_paths=[ROOT], docstring_parser="google")


def source(thing) -> griffe.Object:
    """What griffe has read of a class or function."""
    return package().modules_collection[f"{thing.__module__}.{thing.__qualname__}"]


def entry(name: str, thing) -> Iterator[str]:
    """The blocks of Markdown for one name."""
    if inspect.ismodule(thing):
        yield from module_entry(name, thing)
        return
    yield f"### `{name}`"
    if inspect.isclass(thing):
        yield from class_entry(name, thing)
    else:
        yield code(signature(f"jh.{name}", thing))
        yield from prose(source(thing))


def module_entry(name: str, module) -> Iterator[str]:
    """Classes get an entry each. Functions are listed under the docstring of their file."""
    things = {f"{name}.{member}": getattr(module, member) for member in members_of(module)}
    if all(map(inspect.isclass, things.values())):
        yield from (block for item in things.items() for block in entry(*item))
        return
    yield f"### `{name}`"
    for file in sorted({thing.__module__ for thing in things.values()}):
        yield from prose(package().modules_collection[file])
        yield listing(
            (f"jh.{call}", thing) for call, thing in things.items() if thing.__module__ == file
        )


def listing(functions: Iterable[tuple[str, Callable]]) -> str:
    """A list with each function's call and docstring."""
    items = []
    for name, function in functions:
        call = one_line(signature(name, function)).replace("( ", "(")
        text = "\n\n".join(prose(source(function)))
        item = f"- `{call}`: {textwrap.indent(text, '  ').lstrip()}" if text else f"- `{call}`"
        items.append(item + "\n" * ("\n" in item))
    return "\n".join(items).rstrip()


def members_of(module) -> list[str]:
    """A module's public names, with the members of each family after its base class."""
    own = [
        name
        for name, thing in vars(module).items()
        if not name.startswith("_") and getattr(thing, "__module__", None) == module.__name__
    ]
    public = {getattr(module, name): name for name in getattr(module, "__all__", own)}

    def lineage(thing) -> list[str]:
        ancestors = reversed(getattr(thing, "__mro__", [thing]))
        return [public[ancestor] for ancestor in ancestors if ancestor in public]

    return [public[thing] for thing in sorted(public, key=lineage)]


def class_entry(name: str, cls: type) -> Iterator[str]:
    if is_made_by_users(name, cls):
        is_in_jh = name.split(".")[0] in jaxheur.__all__
        imports = "" if is_in_jh else f"from {cls.__module__} import {cls.__name__}\n"
        yield code(imports + signature(f"jh.{name}" if is_in_jh else cls.__name__, cls))
    yield from prose(source(cls))
    if issubclass(cls, enum.Enum):
        yield table(["Member", "Value"], [[f"`{m.name}`", str(m.value)] for m in cls])
    yield facts(cls)
    yield fields(name, cls)
    yield listing(
        (f"{name.removeprefix('operators.')}.{member}", getattr(cls, member))
        for member, found in methods(cls).items()
        if found.is_function
    )


def is_made_by_users(name: str, cls: type) -> bool:
    return not (name in NOT_CALLED.split() or inspect.isabstract(cls))


def facts(cls: type) -> str:
    """What a class is a kind of, which spaces it fits, and its names in files."""
    if not hasattr(cls, "type_name") or inspect.isabstract(cls):
        return ""
    family = [base.__name__ for base in cls.__mro__[1:] if base in documented()]
    names = (cls.type_name(), *vars(cls).get("aliases", ()))
    kinds = getattr(cls, "kinds", ANY_SPACE)
    said = [f"Extends `{family[0]}`."] if family else []
    said += [f"Spaces: {', '.join(kinds)}."] if kinds not in (ANY_SPACE, ()) else []
    return " ".join([*said, "By name: " + ", ".join(f'`"{name}"`' for name in names) + "."])


@functools.cache
def documented() -> set[type]:
    """The classes that have an entry of their own."""
    modules = (jaxheur, jaxheur.operators, jaxheur.schedules)
    things = [getattr(module, name) for module in modules for name in module.__all__]
    things += map(resolved, UNEXPORTED)
    return set(filter(inspect.isclass, things)) - {Struct}


def declarations(cls: type, name: str) -> list[griffe.Object]:
    """Each declaration of a member, from the class itself to its furthest base."""
    bases = [source(base).members for base in cls.__mro__ if is_built_in(base)]
    return [members[name] for members in bases if name in members]


def is_public(cls: type, member: str) -> bool:
    owners = [base.__name__ for base in cls.__mro__ if member in vars(base)]
    is_internal = any({owner, f"{owner}.{member}"} & INTERNAL for owner in owners)
    return not is_internal and (member == "__call__" or not member.startswith("_"))


def methods(cls: type) -> dict[str, griffe.Object]:
    """Public methods and properties with a docstring, less those in the entry of a base class."""
    others = [base for base in cls.__mro__[1:] if base in documented() | {Struct}]
    own = [base for base in cls.__mro__ if not any(issubclass(other, base) for other in others)]
    found: dict[str, griffe.Object] = {}
    for base in filter(is_built_in, own):
        for name, member in source(base).members.items():
            is_new = not any(name in dir(other) for other in others)
            if (member.is_function or "property" in member.labels) and is_new:
                found.setdefault(name, member)
    return {name: found[name] for name in found if found[name].docstring and is_public(cls, name)}


def fields(name: str, cls: type) -> str:
    """A table of a class's settings, inherited ones included, or of what can be read from it."""

    def meaning(member: str) -> str:
        said = [found.docstring.value for found in declarations(cls, member) if found.docstring]
        return said[0] if said else ""

    declared = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
    names = [field.name for field in declared] or getattr(cls, "_fields", ())
    names = [member for member in names if is_public(cls, member)]
    read = [member for member, found in methods(cls).items() if not found.is_function]
    settings = ""
    if is_made_by_users(name, cls) or inspect.isabstract(cls):
        parameters, rules = inspect.signature(cls).parameters, getattr(cls, "_rules", {})
        rows = [
            [f"`{key}`", default(parameters[key]), takes(rules.get(key, {})), meaning(key)]
            for key in names
            if key in parameters
        ]
        if any(row[2] or row[3] for row in rows):
            settings = table(["Setting", "Default", "Takes", "Meaning"], rows)
        if not settings and (inspect.isabstract(cls) or any(map(meaning, names))):
            read = names + read
    else:
        read = names + read
    described = {item.name for item in sections(source(cls), "attributes")}
    rows = [[f"`{item.name}`", item.description] for item in sections(source(cls), "attributes")]
    rows += [[f"`{member}`", meaning(member)] for member in read if member not in described]
    return "\n\n".join(filter(None, [settings, table(["Attribute", "Meaning"], rows)]))


def takes(rules: dict) -> str:
    """The values that a field's declaration allows."""
    if "family" in rules:
        return f"`{rules['family'].__name__}`"
    if "allowed" in rules:
        return ", ".join(f"`{literal(value)}`" for value in rules["allowed"])
    if "least" in rules:
        return f"static, whole, ≥ {rules['least']}"
    if "range" in rules:
        low, high = rules["range"]
        if high < math.inf:
            return f"number in [{low:g}, {high:g}]"
        return f"number ≥ {low:g}" if low > -math.inf else "number"
    return "static" if rules.get("static") else ""


def default(parameter: inspect.Parameter) -> str:
    return "required" if parameter.default is parameter.empty else f"`{literal(parameter.default)}`"


def literal(value) -> str:
    """A default as one would type it, the same in every version of Python."""
    if value is dataclasses.MISSING or repr(value) == "<factory>":
        return "..."
    if isinstance(value, Struct) and repr(value) == repr(type(value)()):
        return f"{type(value).__name__}()"
    return value.__name__ if inspect.isroutine(value) else repr(value).replace("'", '"')


def signature(name: str, function) -> str:
    """A call with every argument and default, and no types."""
    parts, is_starred = [], False
    for parameter in inspect.signature(function).parameters.values():
        if f"{function.__qualname__}.{parameter.name}" in INTERNAL:
            continue
        if parameter.kind is parameter.KEYWORD_ONLY and not is_starred:
            parts.append("*")
        is_starred |= parameter.kind in (parameter.KEYWORD_ONLY, parameter.VAR_POSITIONAL)
        bare = str(parameter.replace(annotation=parameter.empty, default=parameter.empty))
        if parameter.default is not parameter.empty:
            parts.append(f"{bare}={literal(parameter.default)}")
        elif bare != "self":
            parts.append(bare)
    lines = [f"{name}("]
    for part in [f"{part}, " for part in parts[:-1]] + parts[-1:]:
        if len(lines[-1] + part) > 96:
            lines[-1:] = [lines[-1].rstrip(), "    "]
        lines[-1] += part
    return "\n".join(lines) + ")"


def sections(found: griffe.Object, kind: str) -> list:
    """The items of one kind of section in a docstring."""
    return [item for part in parsed(found) if part.kind.value == kind for item in part.value]


def parsed(found: griffe.Object) -> list[griffe.DocstringSection]:
    return found.docstring.parse(warnings=False) if found.docstring else []


def prose(found: griffe.Object) -> Iterator[str]:
    """A docstring as Markdown. Its attributes are left to `fields`."""
    for section in parsed(found):
        kind = section.kind.value
        if kind == "text":
            yield from paragraphs(section.value)
        elif kind in ("parameters", "other parameters"):
            rows = [[f"`{item.name}`", item.description] for item in section.value]
            yield table(["Argument", "Meaning"], rows)
        elif kind in ("returns", "yields"):
            yield f"{kind.title()}: " + one_line(" ".join(i.description for i in section.value))
        elif kind == "raises":
            yield from (
                f"Raises `{i.annotation}`: {one_line(i.description)}" for i in section.value
            )
        elif kind == "examples":
            yield from (block for _, text in section.value for block in paragraphs(text))
        elif kind == "admonition":
            yield from paragraphs(f"{section.title}: {section.value.description}")
        elif kind != "attributes":
            raise SystemExit(f"{found.path}: scripts/reference.py cannot show a {kind} section.")


def paragraphs(text: str) -> Iterator[str]:
    for block in re.split(r"\n\s*\n", text):
        if doctest.DocTestParser().get_examples(block):
            yield code(block, "pycon")
        elif block.startswith("    "):
            yield code(inspect.cleandoc("\n" + block))
        else:
            yield "\n".join(map(one_line, re.split(r"\n(?=- )", block)))


def code(text: str, language: str = "text") -> str:
    """Never `python`, as the tests run such blocks."""
    return f"```{language}\n{text}\n```"


def one_line(text: str) -> str:
    return " ".join(text.split())


def table(header: list[str], rows: list[list[str]]) -> str:
    """A table without its empty columns, or nothing if it has no rows."""
    kept = [column for column in range(len(header)) if any(row[column] for row in rows)]
    lines = [
        "| " + " | ".join(one_line(row[column]).replace("|", r"\|") for column in kept) + " |"
        for row in [header, ["---"] * len(header), *rows]
    ]
    return "\n".join(lines) if rows else ""


if __name__ == "__main__":
    (ROOT / "docs/reference.md").write_text(page(), encoding="utf-8")
