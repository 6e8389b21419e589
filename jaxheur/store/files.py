"""Writing files so that a kill or a full disk leaves the old one or the new one, never a part."""

import contextlib
import os
import tempfile
import uuid
from pathlib import Path

File = str | os.PathLike[str]
UNFINISHED = ".unfinished-"


def write_atomically(path: Path, content: bytes | memoryview) -> None:
    """Put `content` at `path`, whole or not at all."""
    # Readers of Parquet folders skip names that start with a dot.
    temporary = path.with_name(UNFINISHED + uuid.uuid4().hex)
    try:
        with temporary.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise OSError(error.errno, f"Cannot write {path}: {error.strerror}") from None
    finally:
        temporary.unlink(missing_ok=True)


def saved(path: File, content: bytes) -> Path:
    """Write a file that the user names, and any folders above it."""
    path = Path(path).expanduser()
    if path.is_dir():
        raise ValueError(f"{path} is a folder; name a file in it.")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content)
    return path


def sole_writer(lock: Path, what: str) -> contextlib.AbstractContextManager[object]:
    """Be the only writer of the lock's folder, until the block or the process ends."""
    import filelock

    try:
        # The lock file may be writable in a folder that is not.
        tempfile.TemporaryFile(dir=lock.parent, prefix=UNFINISHED).close()
        return filelock.FileLock(lock).acquire(blocking=False)
    except filelock.Timeout:
        raise ValueError(
            f"Another {what} is writing to {lock.parent}. Wait for it, or use another folder."
        ) from None
    except OSError as error:
        raise _unwritable(lock.parent, error) from None


def make_folder(path: Path) -> None:
    """Make a folder, and those above it, unless it is there."""
    if path.is_file():
        raise ValueError(f"{path} is a file; name a folder.")
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise _unwritable(path, error) from None


def _unwritable(folder: Path, error: OSError) -> OSError:
    mend = "Make it writable, or use another folder"
    return OSError(
        error.errno, f"Cannot write to the folder ({error.strerror}). {mend}", str(folder)
    )
