"""The hash of a text or of a file's content. Arrays have `core.tracing.digest`."""

import hashlib


def sha256(content: str | bytes | memoryview) -> str:
    """64 hexadecimal digits. Text is hashed as UTF-8."""
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()
