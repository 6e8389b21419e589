"""Writing files so that a kill or a full disk leaves the old one or the new one, never a part."""

import os
import uuid
from pathlib import Path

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
