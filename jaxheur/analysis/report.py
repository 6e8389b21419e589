"""The report: one HTML page that needs no other file, and the folder of exports around it."""

import base64
from collections.abc import Mapping, Sequence
from importlib import resources
from pathlib import Path

import jinja2

from jaxheur.analysis import formats, overview, text
from jaxheur.analysis.sections import Section, sections
from jaxheur.analysis.settings import described
from jaxheur.analysis.study import Study
from jaxheur.core.text import printable
from jaxheur.store.files import make_folder, write_atomically
from jaxheur.store.hashing import sha256
from jaxheur.store.manifest import Manifest

MOST_ROWS = 200
MOST_EXPORTED_HISTORIES = 100_000
RECEIPT = ".jaxheur-export"
"""Lists the files that an export wrote, with their hashes."""


def page(
    study: Study,
    title: str,
    manifest: Manifest | None,
    missing: int,
    parts: Sequence[Section] | None = None,
) -> bytes:
    """The page as UTF-8. `parts` are its sections, if they have been made already."""
    pages = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    pages.filters |= {
        "base64": lambda content: base64.b64encode(content).decode(),
        "cells": text.cells,
        "informative": lambda table: overview.informative(study, table),
        "printable": printable,
    }
    pages.tests["numeric"] = text.is_numeric
    source = resources.files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    return (
        pages.from_string(source)
        .render(
            title=title,
            headline=overview.headline(study, missing),
            missing=missing,
            sections=list(sections(study)) if parts is None else parts,
            settings=described(manifest) if manifest else {},
            most_rows=MOST_ROWS,
        )
        .encode()
    )


def files(study: Study, title: str, manifest: Manifest | None, missing: int) -> dict[str, bytes]:
    """The page, its tables in three formats, its figures, and the runs; by file name."""
    parts = list(sections(study))
    made = {"report.html": page(study, title, manifest, missing, parts)}
    made["runs.csv"] = formats.csv(study.table)
    if len(study.table) <= MOST_EXPORTED_HISTORIES:
        made["iohanalyzer.csv"] = formats.csv(formats.iohanalyzer(study))
    for part in parts:
        if part.table is not None:
            spec = overview.informative(study, part.table)
            made[f"{part.name}.csv"] = formats.csv(part.table)
            made[f"{part.name}.md"] = formats.markdown(spec, part.digits).encode()
            made[f"{part.name}.tex"] = formats.latex(spec, part.digits).encode()
        for number, figure in enumerate(part.figures, 1):
            made[f"{part.name}{f'-{number}' if number > 1 else ''}.svg"] = figure
    return made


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
