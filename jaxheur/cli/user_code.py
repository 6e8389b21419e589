"""References to the user's own code, written `file.py:name`."""

import re
import runpy
import sys
from pathlib import Path

from jaxheur.core.checks import unknown

_REFERENCE = re.compile(r"(?P<file>.+\.py):(?P<name>\w+)")


class UserCode:
    """The Python files beside an experiment file. Each runs once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._namespaces: dict[Path, dict[str, object]] = {}

    def resolved(self, data: object) -> object:
        """`data` with each reference, at any depth, replaced by what it names."""
        if isinstance(data, dict):
            return {key: self.resolved(value) for key, value in data.items()}
        if isinstance(data, list):
            return [self.resolved(value) for value in data]
        if not isinstance(data, str) or not (match := _REFERENCE.fullmatch(data.strip())):
            return data
        names = self._names_in((self.folder / match["file"]).resolve())
        if match["name"] not in names:
            public = (name for name in names if not name.startswith("_"))
            raise unknown(f"name in {match['file']}:", match["name"], public)
        return names[match["name"]]

    def _names_in(self, path: Path) -> dict[str, object]:
        if not path.is_file():
            raise ValueError(
                f"There is no file {path}. Paths start at the experiment file's folder."
            )
        if path not in self._namespaces:
            sys.path.append(str(path.parent))  # So that it can import its neighbours.
            # Run, not imported: what it defines is then sent to workers by value.
            self._namespaces[path] = runpy.run_path(str(path), run_name=f"<{path.stem}>")
        return self._namespaces[path]
