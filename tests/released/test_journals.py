import json
import zlib

import numpy as np
import pytest

import jaxheur as jh
from jaxheur.host.identity import fingerprint, in_format_1
from jaxheur.store import fingerprints
from tests.released import programs


def lines_of(folder):
    return [json.loads(line) for line in (folder / "evaluations.jsonl").read_text().splitlines()]


@pytest.mark.parametrize(("name", "rechecks"), [("journal", 4), ("versioned_journal", 0)])
def test_a_journal_goes_on_without_repeating_its_evaluations(stored, expected, name, rechecks):
    for _ in range(2):
        programs.CALLS.clear()
        result = getattr(programs, name)(stored / name)
        assert len(programs.CALLS) == result.calls == rechecks
        assert sorted(result.trials["value"]) == sorted(expected[name])
        assert lines_of(stored / name)[0]["version"] == 2


def test_another_budget_keeps_what_was_paid_for_and_another_seed_does_not(stored, expected):
    folder = stored / "journal"
    shorter = programs.journal(folder, evaluations=20)
    assert (shorter.calls, shorter.value) == (4, min(expected["journal"]))
    longer = programs.journal(folder, evaluations=100)
    assert (longer.calls, longer.evaluations) == (60 + 4, 100)
    assert set(expected["journal"]) <= set(longer.trials["value"])
    other, alone = (programs.journal(out, key=1) for out in (folder, None))
    assert other.trials["value"].equals(alone.trials["value"])


def test_another_source_or_version_is_refused_and_nothing_changes(stored):
    before = lines_of(stored / "versioned_journal")
    for version in ("2", None):
        with pytest.raises(ValueError, match="changed in its version"):
            programs.versioned_journal(stored / "versioned_journal", version)
    edited = jh.PythonObjective(lambda x: programs.distance(x), version="1")
    with pytest.raises(ValueError, match="changed in its source"):
        jh.minimize(edited, programs.BOX, key=0, out=stored / "versioned_journal")
    assert lines_of(stored / "versioned_journal") == before


def test_other_values_from_the_same_source_are_refused(stored, monkeypatch):
    monkeypatch.setattr(programs, "abs", np.square, raising=False)
    with pytest.raises(ValueError, match="now gives"):
        programs.journal(stored / "journal")
    assert lines_of(stored / "journal")[0]["version"] == 1


def problem_of(function, version):
    return jh.Problem(jh.PythonObjective(function, version=version), programs.BOX)


@pytest.mark.parametrize("name", ["journal", "versioned_journal", "python_sweep"])
def test_the_version_that_a_refusal_offered_goes_on_and_stays(stored, name):
    if name == "python_sweep":
        manifest = json.loads((stored / name / "manifest.json").read_text())
        old = manifest["problems"]["distance"]["objective"]
    else:
        old = lines_of(stored / name)[0]["objective"]
    assert fingerprints.is_format_1(old)
    # It was offered even for an edited source, and ended in that source's hash.
    for function in (programs.loss, programs.distance):
        code = in_format_1(problem_of(function, None))["objective"].partition("@code:")[2]
        problem = problem_of(function, f"{old.split()[0]}-{code}")
        assert fingerprints.change(old, in_format_1(problem)["objective"]) is None
        merged = fingerprints.merged(old, asked := fingerprint(problem))
        assert fingerprints.change(merged, asked) is None
        assert "version" in fingerprints.change(merged, fingerprint(problem_of(function, "other")))


def as_version_1(folder):
    """The lines that version 1 wrote: one for each candidate, and with no search."""
    header, *lines = lines_of(folder)
    entries = {fields[0]: fields[:6] for _, fields in lines}.values()
    lines = [header, *([zlib.crc32(json.dumps(fields).encode()), fields] for fields in entries)]
    (folder / "evaluations.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))


@pytest.mark.parametrize(
    ("space", "x0"), [(jh.Binary(12), None), (jh.Box(0, 1, dim=2), [0.5, 0.5])]
)
def test_seeds_that_shared_a_journal_each_get_their_own_run_back(tmp_path, space, x0):
    def values(key):
        objective, algorithm = jh.PythonObjective(np.mean), jh.GA(population=8)
        options = {"key": key, "evaluations": 120, "x0": x0, "out": tmp_path}
        result = jh.minimize(objective, space, algorithm=algorithm, **options)
        return result.trials["value"].tolist(), result.calls

    before = [values(key)[0] for key in range(3)]
    as_version_1(tmp_path)
    assert [values(key) for key in range(3)] == [(run, 4) for run in before]
