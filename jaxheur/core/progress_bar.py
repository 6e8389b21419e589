"""A progress bar that appears once work has gone on for a while."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

DELAY_SECONDS = 1.5


@contextlib.contextmanager
def progress_bar(total: int, unit: str, wanted: bool | None) -> Iterator[Callable[[float], None]]:
    """Yields a function to call with the amount done. By default, only a terminal shows the bar."""
    wanted = bool(sys.stderr and sys.stderr.isatty()) if wanted is None else wanted
    appears, bar = time.monotonic() + DELAY_SECONDS, None

    def report(done: float) -> None:
        nonlocal bar
        if bar is None and wanted and time.monotonic() > appears:
            from rich import console, progress

            columns = (progress.BarColumn(), "{task.completed:,.0f} of {task.total:,}", unit)
            stderr = console.Console(stderr=True)
            bar = progress.Progress(
                *columns, progress.TimeRemainingColumn(), console=stderr, transient=True
            )
            bar.add_task("", total=total)
            stack.enter_context(bar)
        if bar is not None:
            bar.update(bar.task_ids[0], completed=done)

    with contextlib.ExitStack() as stack:
        yield report
