"""The commands. They import JAX only when they run, so that `--help` answers at once."""

import contextlib
import os
from collections.abc import Iterator
from importlib import resources
from pathlib import Path
from typing import Annotated

import typer

from jaxheur.cli import terminal

app = typer.Typer(
    help="Gradient-free optimisation in JAX.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Traceback = Annotated[bool, typer.Option("--traceback", help="Show where an error came from.")]


@app.command()
def init(path: Annotated[Path, typer.Argument()] = Path("experiment.toml")) -> None:
    """Write a commented experiment file to start from."""
    with terminal.reporting_errors(traceback=False):
        if path.exists():
            raise ValueError(f"{path} exists. Name another file.")
        path.write_bytes(resources.files(__package__).joinpath("starter.toml").read_bytes())
        terminal.say(f"Wrote {path}. Run it with: jaxheur run {path}")


@app.command()
def run(
    experiment: Annotated[Path, typer.Argument(help="A TOML file; see `jaxheur init`.")],
    out: Annotated[
        Path | None, typer.Option(help="The folder for the runs. [default: results/NAME]")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    traceback: Traceback = False,
) -> None:
    """Run an experiment, or what its folder still lacks of it."""
    with terminal.reporting_errors(traceback):
        from jaxheur.api.race import race
        from jaxheur.api.sweep import sweep
        from jaxheur.cli.best_points import best_points
        from jaxheur.cli.experiment import read_experiment

        arguments = read_experiment(experiment)
        out = _writable(out or Path("results", experiment.stem))
        with _cluster(scheduler) as client:
            if "race" in arguments:
                terminal.say(repr(race(**arguments["race"], out=out, executor=client)))
                terminal.say(f"The race is in {out.expanduser().absolute()}")
                return
            runs = sweep(**arguments, out=out, executor=client)
        terminal.say(f"{runs!r}\n")
        terminal.say("\n".join([*best_points(runs), ""]))
        terminal.say(f"The runs are in {runs.path}")
        if runs.path and runs._study.history:
            runs.plot.save_convergence(runs.path / "convergence.png")
            terminal.say(f"Their convergence is in {runs.path / 'convergence.png'}")


@app.command()
def report(
    folders: Annotated[
        list[Path],
        typer.Argument(help="Folders that `run` or `out=` wrote, and CSV files of other results."),
    ],
    out: Annotated[
        Path | None, typer.Option(help="The folder for the report. [default: FOLDER/report]")
    ] = None,
    baseline: Annotated[
        str | None, typer.Option(help="What the paper's table tests against. [default: the first]")
    ] = None,
    traceback: Traceback = False,
) -> None:
    """Write an HTML report of stored runs, with its tables as CSV, Markdown and LaTeX."""
    with terminal.reporting_errors(traceback):
        from jaxheur.api.load import load

        runs = load(folders)
        if out is None and (folders[1:] or not folders[0].is_dir()):
            raise ValueError("Name a folder for the report of these runs with --out.")
        page, *_ = runs.export(_writable(out or folders[0] / "report"), baseline=baseline)
        terminal.say(f"The report is {page}, with its tables and figures beside it.")


def _writable(folder: Path) -> Path:
    """The folder, once it is known that it can be made or written to."""
    path = folder.expanduser().absolute()
    nearest = next(each for each in (path, *path.parents) if os.access(each, os.F_OK))
    if nearest.is_dir() and not os.access(nearest, os.W_OK | os.X_OK):
        cause = "it" if nearest == path else nearest
        raise ValueError(
            f"Cannot write to {path}: {cause} is read-only for you. Name another folder with --out."
        )
    return folder


@contextlib.contextmanager
def _cluster(address: str | None) -> Iterator[object]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise ValueError(
            '--scheduler needs Dask. In jaxheur\'s folder, run: pip install ".[dask]"'
        ) from None
    with Client(address) as client:
        yield client
