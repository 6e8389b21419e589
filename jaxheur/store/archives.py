"""Saved states: a ZIP file of one JSON header and groups of NumPy arrays. No code, no pickle."""

import collections
import contextlib
import io
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import jax
import numpy as np
import pydantic

from jaxheur.core.types import PyTree
from jaxheur.engine.keys import with_keys, without_keys
from jaxheur.store.files import write_atomically

Groups = dict[str, dict[str, np.ndarray]]
"""Arrays by group and name. A group that was not written is empty."""


class Header(pydantic.BaseModel):
    """A subclass is a kind of file, and gives these two their defaults."""

    format: str
    version: int


H = TypeVar("H", bound=Header)


def write_archive(path: Path, header: Header, **groups: PyTree) -> None:
    """Write the file, whole or not at all. A group is a dict of arrays, or a list to number."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("header.json", header.model_dump_json(indent=1))
        for group, arrays in groups.items():
            for name, array in arrays.items() if isinstance(arrays, dict) else enumerate(arrays):
                with archive.open(f"{group}/{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, np.asarray(without_keys(array)), allow_pickle=False)
    write_atomically(path, content.getbuffer())


def read_archive(path: Path, kind: type[H]) -> tuple[H, Groups]:
    """What `write_archive` was given. Every member is checked against its CRC."""
    wanted = Header(**{name: kind.model_fields[name].default for name in Header.model_fields})
    content = io.BytesIO(path.read_bytes())
    # zipfile and NumPy raise a dozen kinds of error at damaged bytes.
    with as_damage(path, Exception), zipfile.ZipFile(content) as archive:
        if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
            raise ValueError("it is compressed")
        members = {name: archive.read(name) for name in archive.namelist()}
        text = members.pop("header.json")
        found = Header.model_validate_json(text)
        if found.format == wanted.format and 1 <= found.version <= wanted.version:
            groups: Groups = collections.defaultdict(dict)
            for name, member in members.items():
                group, name = name.removesuffix(".npy").split("/", 1)
                groups[group][name] = np.lib.format.read_array(io.BytesIO(member))
            return kind.model_validate_json(text), groups
    raise ValueError(
        f"{path} is in the format {found.format!r}, version {found.version}, and this jaxheur "
        f"reads {wanted.format!r} up to version {wanted.version}. Use the jaxheur that saved it."
    )


def refilled(like: PyTree, group: dict[str, np.ndarray]) -> PyTree:
    """The tree whose leaves were written as a group. Raises TypeError unless it is `like` this."""
    shapes, structure = jax.tree.flatten(like)
    leaves = list(map(with_keys, group.values(), shapes))
    forms = [[(leaf.shape, leaf.dtype) for leaf in side] for side in (leaves, shapes)]
    if len(group) != len(shapes) or forms[0] != forms[1]:
        raise TypeError("its state does not fit its algorithm in this jaxheur")
    return jax.tree.unflatten(structure, leaves)


@contextlib.contextmanager
def as_damage(path: Path, *errors: type[Exception]) -> Iterator[None]:
    """Blame these errors on the file."""
    try:
        yield
    except errors as error:
        raise ValueError(
            f"{path} is not a saved search or run, or is damaged ({error!r}). Restore it, or "
            "delete it and start again."
        ) from None
