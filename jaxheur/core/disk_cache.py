"""Values that are kept between processes. A fault in the cache costs only the time to redo them."""

import contextlib
import hashlib
import os
import pickle
import tempfile
import zlib
from pathlib import Path
from typing import Any

import jax
import platformdirs

FOLDER = "jaxheur-programs"
MOST_BYTES = 2**30
LARGEST_ENTRY = 2**26
LEAST_CHARGE = 2**16
"""Each entry counts as at least this size, which also bounds their number."""

_room: dict[Path, int] = {}
"""How much this process may write before it prunes again."""


def folder() -> Path | None:
    """Where the cache is, unless it is off or the user has set up JAX's own."""
    chosen = os.environ.get("JAXHEUR_CACHE", "").strip()
    # What JAX loads from its own cache cannot be saved again.
    if chosen.lower() in ("off", "0", "false") or jax.config.values["jax_compilation_cache_dir"]:
        return None
    with contextlib.suppress(RuntimeError):  # A container's user may have no home.
        return Path(chosen or platformdirs.user_cache_dir("jaxheur")).expanduser() / FOLDER
    return None


def read(key: str | None) -> Any:
    """What this user wrote under `key`, or None."""
    with contextlib.suppress(Exception):
        if key is None or (place := folder()) is None:
            return None
        path = place / _checksum(key).hex()
        with path.open("rb") as file:
            # Loading runs code, so nobody else may have written it.
            status = os.fstat(file.fileno())
            if os.name == "posix" and (status.st_uid != os.geteuid() or status.st_mode & 0o022):
                return None
            checksum, content = file.read(32), file.read(LARGEST_ENTRY)
        if checksum == _checksum(key, content):
            with contextlib.suppress(OSError):
                os.utime(path)
            return pickle.loads(zlib.decompress(content))
    return None


def write(key: str | None, value: object) -> None:
    """Keep `value` if that is possible, in place of what was used longest ago."""
    with contextlib.suppress(Exception):
        if key is None or (place := folder()) is None:
            return
        if len(pickled := pickle.dumps(value)) > LARGEST_ENTRY:
            return
        content = zlib.compress(pickled, 1)
        place.mkdir(mode=0o700, parents=True, exist_ok=True)
        handle, name = tempfile.mkstemp(dir=place)
        try:
            with os.fdopen(handle, "wb") as file:
                file.write(_checksum(key, content) + content)
            Path(name).replace(place / _checksum(key).hex())
        finally:
            Path(name).unlink(missing_ok=True)
        # Listing the folder takes a while, so it is done at first and then now and again.
        _room[place] = _room.get(place, 0) - max(len(content), LEAST_CHARGE)
        if _room[place] < 0:
            _room[place] = MOST_BYTES // 64
            _prune(place, spare=_room[place])


def _checksum(key: str, content: bytes = b"") -> bytes:
    return hashlib.sha256(key.encode(errors="backslashreplace") + content).digest()


def _prune(place: Path, spare: int) -> None:
    """Remove what was used longest ago, until so many bytes are spare."""
    entries, total = [], 0
    for entry in os.scandir(place):
        with contextlib.suppress(FileNotFoundError):  # Another process has removed it.
            entries.append((entry.stat(), entry.path))
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
        total += max(status.st_size, LEAST_CHARGE)
        if total > MOST_BYTES - spare:
            Path(path).unlink(missing_ok=True)
