"""The folder of a race: what was asked, a sweep for each step and for the test, and the outcome."""

import contextlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Self

import pydantic

from jaxheur.store.files import File, make_folder, sole_writer, write_atomically

FORMAT = 1


class Outcome(pydantic.BaseModel):
    """What a report shows of a finished race."""

    verdict: str
    candidates: list[dict[str, object]]


class _Record(pydantic.BaseModel):
    format: int = pydantic.Field(default=FORMAT, le=FORMAT)
    asked: dict[str, object]
    outcome: Outcome | None = None


class RaceFolder:
    """`race.json`, the sweeps under `steps/`, and that in `test/`."""

    def __init__(self, path: File) -> None:
        self.path = Path(path).expanduser().absolute()
        self.test, self._file = self.path / "test", self.path / "race.json"

    @property
    def exists(self) -> bool:
        """Whether a race has been started here."""
        return self._file.is_file()

    def step(self, number: int) -> Path:
        return self.path / "steps" / f"{number:03}"

    @contextlib.contextmanager
    def writing(self, asked: Mapping[str, object]) -> Iterator[Self]:
        """Be the folder's only writer, if it is new or holds the race that is `asked`."""
        make_folder(self.path)
        if any(self.path.glob("[!.]*")) and not self.exists:
            raise ValueError(
                f"{self.path} holds other files and no race. Name a new or empty folder."
            )
        with sole_writer(self.path / ".lock", "race"):
            record = _Record(asked=json.loads(json.dumps(asked)))
            if not (self.exists and any(self.path.glob("steps/*/manifest.json"))):
                self._write(record)
            stored = self._read().asked
            for name in (name for name in record.asked if record.asked[name] != stored.get(name)):
                raise ValueError(
                    f"{self.path} holds another race: its {name}= differs. Undo the change, or "
                    "use another out=."
                )
            yield self

    def finish(self, outcome: Outcome) -> None:
        self._write(self._read().model_copy(update={"outcome": outcome}))

    def outcome(self) -> Outcome:
        if (outcome := self._read().outcome) is None:
            raise ValueError(f"The race in {self.path} is not finished. Run it again to go on.")
        return outcome

    def _read(self) -> _Record:
        try:
            return _Record.model_validate_json(self._file.read_bytes())
        except pydantic.ValidationError:
            raise ValueError(
                f"{self._file} is damaged, or of a later jaxheur. Restore it, or upgrade."
            ) from None

    def _write(self, record: _Record) -> None:
        write_atomically(self._file, record.model_dump_json().encode())
