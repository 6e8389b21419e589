"""What the command prints."""

import contextlib
import sys
import traceback as tracebacks
import warnings
from collections.abc import Iterator
from pathlib import Path

import typer

from jaxheur.core.text import printable


def say(text: str, error: bool = False) -> None:
    """Print `text` with control characters spelt out, so that a name cannot steer the terminal."""
    typer.echo("\n".join(map(printable, text.split("\n"))), err=error)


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
