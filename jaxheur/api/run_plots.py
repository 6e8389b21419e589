"""`runs.plot`: the plots of a sweep."""

import os
from pathlib import Path

from jaxheur.analysis import sheets
from jaxheur.analysis.study import Study


class RunPlots:
    """The plots of a sweep."""

    def __init__(self, study: Study) -> None:
        self._study = study

    def save_convergence(self, path: str | os.PathLike[str]) -> Path:
        """Write one picture with a convergence panel for each problem. Needs no display."""
        path = Path(path).expanduser()
        picture = sheets.rendered(sheets.convergence(self._study), path.suffix[1:].lower() or "png")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(picture)
        return path
