import codecs

import pytest

from jaxheur.store.journal import Entry, Journal, Trial

STORED = [
    Entry(b"a", Trial(1.0, [0.5], None, None, 0.0), "search"),
    Entry(b"b", Trial(-2e-24, [-1.0], None, None, 0.1), None),
]


@pytest.fixture
def path(tmp_path):
    with Journal(tmp_path, {"objective": "hash"}).opened() as journal:
        assert journal.entries == []
        journal.append(STORED)
    return journal.path


def entries(path, *more, objective="hash"):
    with Journal(path.parent, {"objective": objective}).opened() as journal:
        journal.append(list(more))
        return journal.entries


@pytest.mark.parametrize(
    "resaved",
    [
        lambda content: content,
        lambda content: content.replace(b"\n", b"\r\n"),
        lambda content: content.replace(b"\n", b"\n\n"),
        lambda content: codecs.BOM_UTF8 + content,
        lambda content: content.rstrip(),
        lambda content: content + b'[123, ["a write that was cut sh',
    ],
)
def test_it_is_read_whole_and_goes_on_after_an_editor_or_a_kill(path, resaved):
    path.write_bytes(resaved(path.read_bytes()))
    assert entries(path, STORED[0]) == entries(path) == [*STORED, STORED[0]]


def test_a_refusal_changes_nothing(path):
    def refuse(entries):
        raise ValueError("no")

    path.write_bytes(content := path.read_bytes().replace(b'"version": 2', b'"version": 1'))
    with pytest.raises(ValueError, match="its objective has changed"):
        entries(path, objective="other")
    with pytest.raises(ValueError, match="no"), Journal(path.parent, {}).opened(refuse):
        pass
    assert path.read_bytes() == content


def test_a_header_alone_turns_no_problem_away(path):
    path.write_bytes(path.read_bytes().splitlines(True)[0])
    assert entries(path, *STORED, objective="other") == entries(path, objective="other") == STORED


def test_a_later_format_is_refused(path):
    path.write_bytes(path.read_bytes().replace(b'"version": 2', b'"version": 3'))
    with pytest.raises(ValueError, match="not a journal that this jaxheur can read"):
        entries(path)
