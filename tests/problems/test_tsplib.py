import random
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxheur as jh
from jaxheur.problems import catalogue, tsplib_reader

INSTANCES = Path(__file__).parents[3] / "shared" / "tsplib"

POINTS = """NAME : yard.tsp
COMMENT : first
COMMENT : second
TYPE : TSP
DIMENSION : 3
EDGE_WEIGHT_TYPE : EUC_2D
NODE_COORD_SECTION
1 0 0
2 1.5 2e0
3 -30 41.1
EOF
"""
MATRIX = [[0, 12, 13, 14], [12, 0, 23, 24], [13, 23, 0, 34], [14, 24, 34, 0]]


def listing(layout, weights, kind="TSP"):
    return (
        f"TYPE: {kind}\nDIMENSION: 4\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: {layout}\n"
        f"EDGE_WEIGHT_SECTION\n{weights}\nEOF\n"
    )


WEIGHTS = listing("UPPER_ROW", "12 13\n14 23 24\n34")
ONE_WAY = "9999999999 1 2 3\n4 9999999999 5 6\n7 8 9999999999 9\n10 11 12 9999999999"


@pytest.fixture
def read(tmp_path):
    def reading(text, **options):
        path = tmp_path / "cities.tsp"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return jh.problems.tsplib(path, **options)

    return reading


@pytest.mark.skipif(not INSTANCES.is_dir(), reason="TSPLIB's instances are not in the project")
@pytest.mark.parametrize(
    ("name", "in_order", "optimum"),
    [
        ("berlin52", 22205, 7542),
        ("eil51", 1308, 426),
        ("kroA100", 191387, 21282),
        ("d198", 22498, None),
        ("a280", 2808, 2579),
        ("att48", 49840, 10628),
        ("ulysses22", 12198, 7013),
        ("gr17", 4722, None),
        ("bays29", 5752, 2020),
    ],
)
def test_published_lengths_in_float32(name, in_order, optimum):
    problem = jh.problems.tsplib(INSTANCES / f"{name}.tsp")
    length = jax.jit(problem)
    assert (problem.name, length(np.arange(problem.space.dim))) == (name, in_order)
    if optimum:
        words = (INSTANCES / f"{name}.opt.tour").read_text().split("TOUR_SECTION")[1].split()
        assert length(np.array(words[: problem.space.dim], int) - 1) == optimum


@pytest.mark.parametrize(
    ("kind", "other", "distance"),
    [
        ("EUC_2D", "1.5 2", 3),
        ("EUC_2D", "1 1", 1),
        ("CEIL_2D", "1 1", 2),
        ("CEIL_2D", "3 4", 5),
        ("MAN_2D", "1.3 -2.3", 4),
        ("MAX_2D", "1.3 -2.5", 3),
        ("ATT", "10 0", 4),
        ("ATT", "30 10", 10),
        ("EUC_3D", "2 3 6", 7),
        ("MAN_3D", "2 3 -6", 11),
        ("MAX_3D", "2 3 -6", 6),
        # 1° 50' of arc is 204.09 km, which the format rounds down after adding 1.
        ("GEO", "-1.50 0", 205),
    ],
)
def test_weight_types(read, kind, other, distance):
    origin = " 0" * len(other.split())
    text = f"DIMENSION: 2\nEDGE_WEIGHT_TYPE: {kind}\nNODE_COORD_SECTION\n1{origin}\n2 {other}\n"
    assert read(text).hints["distances"].tolist() == [[0, distance], [distance, 0]]


@pytest.mark.parametrize(
    ("layout", "weights"),
    [
        ("FULL_MATRIX", "0 12 13 14 12 0\n23 24 13 23 0 34 14 24 34 0"),
        ("UPPER_ROW", "12 13 14 23 24 34"),
        ("LOWER_ROW", "12 13 23 14 24 34"),
        ("UPPER_COL", "12 13 23 14 24 34"),
        ("LOWER_COL", "12 13 14 23 24 34"),
        ("UPPER_DIAG_ROW", "0 12 13 14 0 23 24 0 34 0"),
        ("LOWER_DIAG_ROW", "0 12 0 13 23 0 14 24 34 0"),
        ("UPPER_DIAG_COL", "0 12 0 13 23 0 14 24 34 0"),
        ("LOWER_DIAG_COL", "0 12 13 14 0 23 24 0 34 0"),
    ],
)
def test_layouts(read, layout, weights):
    assert read(listing(layout, weights)).hints["distances"].tolist() == MATRIX


def test_an_asymmetric_file_and_its_recipe(read):
    problem = read(listing("FULL_MATRIX", ONE_WAY, "ATSP"), optimum=25)
    again = catalogue.build(problem.origin.recipe)
    assert (again([0, 1, 2, 3]), again([3, 2, 1, 0])) == (25, 27)
    assert (again.name, again.optimum, again.origin.precision) == ("cities", 25, None)


def test_display_coordinates_are_not_distances(read):
    problem = read(WEIGHTS.replace("EOF", "DISPLAY_DATA_SECTION\n1 0 0\n2 0 1\n3 1 1\n4 1 0"))
    assert problem.hints["distances"].tolist() == MATRIX
    assert problem.hints["coordinates"].tolist() == [[0, 0], [0, 1], [1, 1], [1, 0]]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + POINTS,
        POINTS.replace("\n", "\r\n"),
        POINTS.replace("\n", "\r"),
        POINTS.lower(),
        POINTS.replace("\n", " \n\n\t"),
        POINTS.replace(" : ", ":").replace("SECTION", "SECTION :"),
        POINTS.replace("EOF\n", ""),
        POINTS.replace(": TSP", ": TSP (a remark)").rstrip(),
        POINTS.replace("1 0 0\n", "").replace("EOF", "1 0 0"),
        POINTS.replace("first", "Grötschel").encode("latin-1"),
    ],
)
def test_spelling_changes_nothing(read, text):
    problem = read(text)
    assert problem.hints["distances"].tolist() == [[0, 3, 51], [3, 0, 50], [51, 50, 0]]
    assert problem.name == "yard"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "DIMENSION is missing"),
        (POINTS.replace(": TSP", ": CVRP"), "line 4: .* TYPE 'CVRP'"),
        (POINTS.replace("EUC_2D", "XRAY1"), "line 6: .* EDGE_WEIGHT_TYPE 'XRAY1'"),
        (POINTS.replace("EOF", "FIXED_EDGES_SECTION\n1 2\n-1"), "line 11: FIXED_EDGES.* must use"),
        (POINTS.replace(": 3", ": 4"), "line 10: NODE_COORD_SECTION ends with 3 cities, not 4"),
        (POINTS.replace(": 3", ": 2"), "ends with 3 cities, not 2"),
        (POINTS.replace(": 3", ": 10001"), "line 5: DIMENSION must be 2 to 10,000"),
        (POINTS.replace("EOF", "DIMENSION: 3"), "line 11: DIMENSION is given a second time"),
        (POINTS.replace("3 -30", "2 -30"), "line 10: 2 is out of place"),
        (POINTS.replace("1 0 0", "0 0 0"), "line 8: 0 is out of place"),
        (POINTS.replace("1.5", "1,5"), "line 9: '1,5'"),
        (POINTS.replace("1.5", "nan"), "line 9: 'nan'"),
        (POINTS.replace("1.5", "1e999"), "line 9: 1e999 is too large"),
        (POINTS.replace("EUC_2D", "EUC_3D"), "line 8: .* 3 coordinates"),
        (POINTS[:-8], "line 10: .* cut short"),
        (POINTS.encode("utf-16"), "line 1: .*UTF-8"),
        (WEIGHTS.replace("\n34", ""), "line 7: .* 5 UPPER_ROW weights, not 6"),
        (WEIGHTS.replace("23", "-23"), "line 7: -23 is negative"),
        (WEIGHTS.replace("EXPLICIT", "GEO"), "EDGE_WEIGHT_TYPE GEO computes"),
        (WEIGHTS.replace("UPPER_ROW", "FUNCTION"), "EDGE_WEIGHT_FORMAT"),
        (listing("FULL_MATRIX", ONE_WAY), "line 6: 1 differs from the way back"),
    ],
)
def test_a_faulty_file_is_named_by_line_or_keyword(read, text, message):
    with pytest.raises(ValueError, match=rf"cities\.tsp: .*{message}"):
        read(text)


def test_missing_and_oversized_files(read, tmp_path, monkeypatch):
    with pytest.raises(ValueError, match=r"cannot read .*absent"):
        jh.problems.tsplib(tmp_path / "absent.tsp")
    monkeypatch.setattr(tsplib_reader, "MOST_BYTES", 10)
    with pytest.raises(ValueError, match="limit of 10 bytes"):
        read(POINTS)


@pytest.mark.parametrize("text", [POINTS, WEIGHTS], ids=["points", "weights"])
def test_a_damaged_file_is_refused_or_read_rightly(read, text):
    rng, lines = random.Random(0), text.splitlines(keepends=True)
    damaged = [text[:end] for end in range(len(text))]
    for at in range(len(lines)):
        damaged += ["".join(lines[:at] + lines[at + 1 :]), "".join(lines[: at + 1] + lines[at:])]
    for _ in range(400):
        at = rng.randrange(len(text))
        noise = rng.choice([*"\0\n :_x,;#(é٣", " 7 ", " -1 ", " inf ", "\nEOF\n"])
        damaged.append(text[:at] + noise + text[at:])
    right, refused = read(text).hints["distances"], 0
    for variant in damaged:
        try:
            np.testing.assert_array_equal(read(variant).hints["distances"], right, variant)
        except ValueError as error:
            assert any(word in str(error) for word in ("line ", "missing", "EDGE_WEIGHT")), error
            refused += 1
    assert len(damaged) / 2 < refused < len(damaged)
