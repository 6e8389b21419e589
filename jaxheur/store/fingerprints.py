"""Fingerprints of what was evaluated, and what to tell a user whose own differs from the stored.

Most are a hash, which is compared whole. A Python objective's is a dict:

    source          a hash of the source of its functions
    ROLE/NAME       a hash of the user's functions of that name that the role reaches
    ROLE version    the role's version, if it has one

In format 1 it was words: `python-HASH @code:HASH` for its versions and its source, and then one
for each thing that a function without a version read.
"""

import re

from jaxheur.engine.problem import ROLES

Fingerprint = str | dict[str, str]


def is_format_1(fingerprint: object) -> bool:
    """Whether it is of a Python objective, as format 1 wrote it."""
    return re.match("python-[0-9a-f]{32} @code:", str(fingerprint)) is not None


def change(stored: object, asked: Fingerprint) -> str | None:
    """How the two differ, if evaluations stored under the one cannot serve the other."""
    if is_format_1(stored) and is_format_1(asked):
        (old, old_code, *reads), (new, new_code) = str(stored).split(" "), str(asked).split(" ")
        if old != new and old_code != new_code:
            return "has changed in its source, a comment in it, or a lambda's line"
        return "has changed in its version" if old != new and not reads else None
    if not (isinstance(stored, dict) and isinstance(asked, dict)):
        return None if stored == asked else "has changed"
    differing = sorted(key for key in stored | asked if stored.get(key) != asked.get(key))
    if "source" in differing:
        return "has changed in its source"
    for role in ROLES:
        if (version := f"{role} version") in asked:
            if version in stored and version in differing:
                return "has changed in its version"
        elif names := [key.partition("/")[2] for key in differing if key.startswith(f"{role}/")]:
            return (
                f"has changed in {', '.join(map(repr, names[:5]))} (if its values have not, give "
                "the PythonObjective a version= to go on)"
            )
    return None


def merged(stored: object, asked: Fingerprint) -> Fingerprint:
    """What to store once `change` has found none: the first version given is adopted for good."""
    if not (isinstance(stored, dict) and isinstance(asked, dict)):
        return asked
    return stored | {key: value for key, value in asked.items() if key.endswith(" version")}
