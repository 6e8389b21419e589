"""What the command prints."""

import contextlib
import sys
import traceback as tracebacks
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

MOST_ROWS = 60


def printable(text: object) -> str:
    """`text` with control characters spelt out, so that a name cannot steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in str(text))


def say(text: str, error: bool = False) -> None:
    typer.echo(printable(text), err=error)


@contextlib.contextmanager
def reporting_errors(traceback: bool) -> Iterator[None]:
    """Turn an exception into a short message and an exit code, and a warning into one line."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}", error=True)
        try:
            yield
        except KeyboardInterrupt:
            say("Interrupted. The same command goes on from here.", error=True)
            raise typer.Exit(130) from None
        except Exception as error:
            if traceback:
                raise
            say(f"Error: {described(error)}", error=True)
            raise typer.Exit(1) from None


def described(error: BaseException) -> str:
    """An error in a line or two, with the place in the user's own code that it came through."""
    ours = (Path(__file__).parents[1], Path(sys.prefix), Path(sys.base_prefix))
    frames = [
        frame
        for frame in tracebacks.extract_tb(error.__traceback__)
        if Path(frame.filename).is_file()
        and not any(map(Path(frame.filename).is_relative_to, ours))
    ]
    text = (
        f"{error.filename}: {error.strerror}"
        if isinstance(error, OSError) and error.filename
        else str(error)
    )
    if frames or not isinstance(error, ValueError | OSError):
        text = f"{type(error).__name__}: {text}"
    return f"{frames[-1].filename}, line {frames[-1].lineno}: {text}" if frames else text


def show_summary(runs: Any) -> None:
    """Print one line for each configuration."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    summary = runs.summary()
    # A column that says nothing, such as `feasible` without constraints, is left out.
    quiet = [
        name for name, usual in (("feasible", 1), ("failed", 0)) if (summary[name] == usual).all()
    ]
    summary = summary.drop(columns=quiet)
    numeric = set(summary.select_dtypes("number"))
    columns = [
        Column(Text(printable(name)), justify="right" if name in numeric else "left", no_wrap=True)
        for name in summary
    ]
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False)
    for row in summary.head(MOST_ROWS).itertuples(index=False):
        table.add_row(*(Text(_cell(value)) for value in row))
    # Wide enough never to cut a number short; the terminal wraps what does not fit.
    Console(width=1000).print(table, crop=False)
    if len(summary) > MOST_ROWS:
        say(f"... and {len(summary) - MOST_ROWS:,} more rows; `jaxheur report` shows them all.")


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "" if value != value else f"{value:.7g}"
    return printable(value).replace("\n", "\\n")
