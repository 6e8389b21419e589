"""A saved search: a ZIP file of one JSON header and NumPy arrays. No code, no pickle."""

import io
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pydantic

from jaxheur.store.files import write_atomically

FORMAT, VERSION = "jaxheur search", 1


class _Stamp(pydantic.BaseModel):
    format: str = FORMAT
    version: int = VERSION


class Header(_Stamp):
    """The settings of a search, as `codec` writes them, and where it stands."""

    space: dict[str, Any]
    space_is_complete: bool
    algorithm: dict[str, Any]
    stop: list[Any]
    budget: dict[str, int]
    history: dict[str, Any]
    maximize: bool
    constrained: bool
    noisy: bool = False
    optimum: float | None
    tolerance: float
    asked: bool
    done: bool


def write_search(path: Path, header: Header, arrays: dict[str, np.ndarray]) -> None:
    """Save a search, whole or not at all."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("header.json", header.model_dump_json(indent=1))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    write_atomically(path, content.getbuffer())


def read_search(path: Path) -> tuple[Header, dict[str, np.ndarray]]:
    """What `write_search` was given. Every member is checked against its CRC."""
    content = io.BytesIO(path.read_bytes())
    try:
        with zipfile.ZipFile(content) as archive:
            if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
                raise ValueError("it is compressed")
            members = {name: archive.read(name) for name in archive.namelist()}
        text = members.pop("header.json")
        stamp = _Stamp.model_validate_json(text)
        if stamp == _Stamp():
            return Header.model_validate_json(text), {
                name.removesuffix(".npy"): np.lib.format.read_array(io.BytesIO(member))
                for name, member in members.items()
            }
    except Exception as error:  # zipfile and NumPy raise a dozen kinds at damaged bytes.
        raise damaged(path, error) from None
    raise ValueError(
        f"{path} is in the format {stamp.format!r}, version {stamp.version}, and this jaxheur "
        f"reads {FORMAT!r}, version {VERSION}. Load it with the jaxheur that saved it."
    )


def damaged(path: Path, cause: object) -> ValueError:
    """The error for a file that cannot be made sense of."""
    return ValueError(f"{path} is not a saved search, or is damaged ({cause!r}).")
