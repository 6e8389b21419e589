import pytest

from tests.released import programs


@pytest.mark.parametrize("name", ["journal", "versioned_journal"])
def test_a_journal_goes_on_without_repeating_its_evaluations(stored, expected, name):
    programs.CALLS.clear()
    result = getattr(programs, name)(stored / name)
    assert len(programs.CALLS) <= 4
    assert sorted(result.trials["value"]) == sorted(expected[name])
