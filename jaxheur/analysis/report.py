"""The report: one HTML page that needs no other file, and the folder of exports around it."""

import base64
import functools
from collections.abc import Mapping
from pathlib import Path

import jinja2

from jaxheur.analysis import formats, overview, text
from jaxheur.analysis.sections import of_race, sections
from jaxheur.analysis.study import Study
from jaxheur.core.text import printable
from jaxheur.store.files import make_folder, write_atomically
from jaxheur.store.hashing import sha256
from jaxheur.store.races import Outcome

MOST_EXPORTED_HISTORIES = 100_000
RECEIPT = ".jaxheur-export"
"""Lists the files that an export wrote, with their hashes."""


class Report:
    """The sections of a sweep, and the page that shows them."""

    def __init__(
        self,
        study: Study,
        title: str,
        settings: Mapping[str, object],
        baseline: str | None,
        race: Outcome | None,
    ) -> None:
        self.study = study
        self.sections = [*([of_race(race)] if race else []), *sections(study, baseline)]
        pages = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__, ""),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
        )
        pages.filters |= {"base64": base64.b64encode, "cells": text.cells, "printable": printable}
        pages.tests["numeric"] = text.is_numeric
        self.page = pages.get_template("report.html").render(
            title=title,
            headline=overview.headline(study),
            missing=study.missing,
            sections=self.sections,
            informative=functools.partial(overview.informative, study),
            settings=settings,
        )

    def export(self, folder: Path) -> list[Path]:
        """Write the page, its tables in three formats, its figures, and the runs."""
        made = {"report.html": self.page.encode(), "runs.csv": formats.csv(self.study.exported)}
        spent = self.study.table["evaluations"]
        if len(spent) <= MOST_EXPORTED_HISTORIES and spent.notna().all():
            made["iohanalyzer.csv"] = formats.csv(formats.iohanalyzer(self.study))
        for part in self.sections:
            if part.table is not None:
                brief = overview.informative(self.study, part.table)
                made[f"{part.name}.csv"] = formats.csv(part.table)
                made[f"{part.name}.md"] = formats.markdown(brief, part.digits).encode()
                made[f"{part.name}.tex"] = formats.latex(brief, part.digits).encode()
            for number, figure in enumerate(part.figures, 1):
                made[f"{part.name}{f'-{number}' if number > 1 else ''}.svg"] = figure
        return write_folder(folder, made)


def write_folder(folder: Path, made: Mapping[str, bytes]) -> list[Path]:
    """Write an export in place of the last one. Any other file, or an edited one, is left alone."""

    def entry(name: str, content: bytes) -> str:
        return f"{sha256(content)} {name}\n"

    make_folder(folder)
    receipt, present = folder / RECEIPT, list(folder.iterdir())
    before = receipt.read_text(encoding="utf-8") if receipt.is_file() else ""
    ours = [
        path
        for path in present
        if f" {path.name}\n" in before
        and path.is_file()
        and entry(path.name, path.read_bytes()) in before
    ]
    if clashes := [path for path in present if path.name.lower() in made and path not in ours]:
        raise ValueError(
            f"{min(clashes)} would be overwritten, and is not from an earlier export or has been "
            "edited since. Move it, or export to another folder."
        )
    now = "".join(entry(name, content) for name, content in made.items())
    # Both are listed meanwhile, so that an export that is cut short can be run again.
    write_atomically(receipt, (before + now).encode())
    for path in ours:
        path.unlink()
    for name, content in made.items():
        write_atomically(folder / name, content)
    write_atomically(receipt, now.encode())
    return [folder / name for name in made]
