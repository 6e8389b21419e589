"""A saved search or run: a ZIP file of one JSON header and NumPy arrays. No code, no pickle."""

import io
import zipfile
from pathlib import Path
from typing import TypeVar

import numpy as np
import pydantic

from jaxheur.store.files import write_atomically
from jaxheur.store.manifest import Probe


class _Stamp(pydantic.BaseModel):
    format: str
    version: int


H = TypeVar("H", bound=_Stamp)


class RunHeader(_Stamp):
    """What a compiled run was started with, as hashes by argument."""

    format: str = "jaxheur run"
    version: int = 1
    identity: dict[str, str]
    maker: str
    history: list[str] = []
    """The names of its history's arrays."""
    probes: list[Probe] = []


class SearchHeader(_Stamp):
    """The settings of a search, as `codec` writes them, and where it stands."""

    format: str = "jaxheur search"
    version: int = 1
    space: dict[str, object]
    space_is_complete: bool
    algorithm: dict[str, object]
    stop: list[object]
    budget: dict[str, int]
    history: dict[str, object]
    maximize: bool
    constrained: bool
    noisy: bool = False
    optimum: float | None
    tolerance: float
    asked: bool
    done: bool


def write_archive(path: Path, header: _Stamp, arrays: dict[str, np.ndarray]) -> None:
    """Write the file, whole or not at all."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("header.json", header.model_dump_json(indent=1))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    write_atomically(path, content.getbuffer())


def read_archive(path: Path, kind: type[H]) -> tuple[H, dict[str, np.ndarray]]:
    """What `write_archive` was given. Every member is checked against its CRC."""
    wanted = _Stamp(**{name: kind.model_fields[name].default for name in _Stamp.model_fields})
    content = io.BytesIO(path.read_bytes())
    try:
        with zipfile.ZipFile(content) as archive:
            if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
                raise ValueError("it is compressed")
            members = {name: archive.read(name) for name in archive.namelist()}
        text = members.pop("header.json")
        stamp = _Stamp.model_validate_json(text)
        if stamp == wanted:
            return kind.model_validate_json(text), {
                name.removesuffix(".npy"): np.lib.format.read_array(io.BytesIO(member))
                for name, member in members.items()
            }
    except Exception as error:  # zipfile and NumPy raise a dozen kinds at damaged bytes.
        raise damaged(path, error) from None
    raise ValueError(
        f"{path} is in the format {stamp.format!r}, version {stamp.version}, and this jaxheur "
        f"reads {wanted.format!r}, version {wanted.version}. Use the jaxheur that saved it."
    )


def damaged(path: Path, cause: object) -> ValueError:
    """The error for a file that cannot be made sense of."""
    return ValueError(
        f"{path} is not a saved search or run, or is damaged ({cause!r}). Restore it, or delete it "
        "and start again."
    )
