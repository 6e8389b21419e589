"""An objective's fingerprint, and what to tell a user whose objective has another than the stored.

Its first word is the hash that is compared. A Python objective's goes on with `name:hash` for each
thing that the function reads, which only serves to name what differs.
"""

import hashlib
import json
import re
from typing import Any

CODE = "@code"
"""The name under which the function itself is listed."""


def python(code: str, parts: dict[str, list[str]]) -> str:
    """The fingerprint of a Python objective, from a hash of its code and what it reads."""

    def hashed(value: Any) -> str:
        # The code, which is not stored, salts the hash: a function may read a password.
        return hashlib.sha256(json.dumps([code, value], sort_keys=True).encode()).hexdigest()

    words = [f"{name}:{hashed(found)[:6]}" for name, found in sorted(parts.items())]
    return " ".join([f"python-{hashed(parts)[:32]}", f"{CODE}:{hashed(None)[:6]}", *words])


def is_python(word: str) -> bool:
    """Whether it is the first word of a Python objective's fingerprint."""
    return re.fullmatch("python-[0-9a-f]{32}", word) is not None


def change(stored: str, asked: str) -> str | None:
    """How the objective differs from the stored one, if it does."""
    (old, *old_parts), (new, *new_parts) = stored.split(" "), asked.split(" ")
    if old == new:
        return None
    if not (is_python(old) and is_python(new)):
        return "has changed"
    names = sorted({word.partition(":")[0] for word in {*old_parts} ^ {*new_parts}})
    where = "its source or version" if CODE in names else ", ".join(map(repr, names[:5]))
    return (
        f"has changed in {where} (if its values have not, give the PythonObjective "
        f'version="{old}" to go on)'
    )
