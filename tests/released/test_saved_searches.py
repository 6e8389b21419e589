import pytest

import jaxheur as jh
from tests.released import programs


@pytest.mark.parametrize("gives_algorithm", [False, True])
@pytest.mark.parametrize("name", programs.SEARCHES)
def test_a_search_goes_on_where_it_stood(stored, expected, name, gives_algorithm):
    _, algorithm, evaluations, objective = programs.SEARCHES[name]
    told, asked = (expected["searches"][name][part] for part in ("told", "asked"))
    search = jh.AskTell.load(
        stored / "searches" / f"{name}.zip", algorithm=algorithm if gives_algorithm else None
    )
    assert search.result().trials["value"].tolist() == told
    assert [objective(x) for x in search.ask()] == pytest.approx(asked, rel=1e-12)
    programs.CALLS.clear()
    while not search.done:
        search.tell([objective(x) for x in search.ask()])
    assert len(programs.CALLS) == evaluations - len(told)
    assert search.result().value < min(told)
