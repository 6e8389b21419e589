"""Fingerprints of what was evaluated, and what to tell a user whose own differs from the stored.

The first word is the hash that is compared. A Python objective's goes on with `name:hash` for its
source and each thing that it reads, which serves to name what differs.
"""

import hashlib
import json
import re
from typing import Any

CODE = "@code"
"""The name under which the function itself is listed."""

_PYTHON = "python-[0-9a-f]{32}"


def python(source: str, versions: list[str], parts: dict[str, list[str]]) -> str:
    """The fingerprint of a Python objective, from a hash of its source and what it reads."""

    def hashed(value: Any) -> str:
        # The source, which is not stored, salts the hash: a function may read a password.
        return hashlib.sha256(json.dumps([source, value], sort_keys=True).encode()).hexdigest()

    signed = hashed(None)[:8]
    # A version that `change` offered stands for the stored objective until the source is edited.
    offers = (re.fullmatch(f"({_PYTHON})-{signed}", version) for version in versions)
    first = next(
        (offer[1] for offer in offers if offer), f"python-{hashed([versions, parts])[:32]}"
    )
    words = [f"{name}:{hashed(found)[:6]}" for name, found in sorted(parts.items())]
    return " ".join([first, f"{CODE}:{signed}", *words])


def change(stored: str, asked: str) -> str | None:
    """How the two differ, if they do."""
    (old, *old_parts), (new, *new_parts) = stored.split(" "), asked.split(" ")
    if old == new:
        return None
    if not (old_parts and new_parts and re.fullmatch(_PYTHON, old)):
        return "has changed"
    names = sorted({word.partition(":")[0] for word in {*old_parts} ^ {*new_parts}})
    where = (
        ", ".join(map(repr, names[:5])) if names and CODE not in names else "its source or version"
    )
    offer = f"{old}-{new_parts[0].partition(':')[2]}"
    return (
        f"has changed in {where} (if its values have not, give the PythonObjective "
        f'version="{offer}" to go on)'
    )
