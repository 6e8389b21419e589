from jaxheur.store.journal import Evaluation, Journal


def test_evaluations_outlive_an_opening_whose_header_is_as_long_as_the_file(tmp_path):
    stored = [(b"a", Evaluation(1.0, None, None, None, 0.0))]
    with Journal(tmp_path, {"objective": "hash"}).opened() as journal:
        assert list(journal.read()) == []
        journal.append(stored)
    entry = journal.path.read_text().splitlines()[1]
    for _ in range(2):
        with Journal(tmp_path, {"objective": f"hash {'x' * len(entry)}"}).opened() as journal:
            assert list(journal.read()) == stored
