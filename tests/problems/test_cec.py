"""The CEC suites on files that the tests make up, and on the organisers' where they are at hand."""

import csv
import re
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxheur as jh
from jaxheur.problems import catalogue, cec_reader

SHARED = Path(__file__).parents[3] / "shared" / "cec"
DIM = 10

needs_data = pytest.mark.skipif(
    not SHARED.is_dir(), reason="The CEC organisers' data is not in ../shared/cec."
)


def official(year, function, dim=DIM):
    return getattr(jh.problems, f"cec{year}")(function, dim, data=SHARED / str(year))


def values(problem, points):
    with jax.enable_x64(True):
        return np.asarray(jax.vmap(problem)(np.asarray(points)))


@pytest.fixture
def data(tmp_path):
    """Files in the organisers' form for 2022's functions 4, 6 and 10, one of each kind."""
    folder, random = tmp_path / "input_data", np.random.default_rng(0)
    folder.mkdir()
    for function, count in {4: 1, 6: 1, 10: 10}.items():
        shifts = random.uniform(-80, 80, (count, 100))
        matrices = np.linalg.qr(random.normal(size=(count, DIM, DIM))).Q.reshape(-1, DIM)
        np.savetxt(folder / f"shift_data_{function}.txt", shifts, "%24.16e")
        np.savetxt(folder / f"M_{function}_D10.txt", matrices, "%24.16e")
    np.savetxt(folder / "shuffle_data_6_D10.txt", [[4, 7, 9, 3, 5, 2, 1, 8, 6, 10]], "%d", "\t")
    return folder


def rastrigin(z):
    z = z * 5.12 / 100
    return np.sum(z**2 - 10 * np.cos(2 * np.pi * z) + 10)


def hgbat(z):
    z = z * 5 / 100 - 1
    return abs((z @ z) ** 2 - z.sum() ** 2) ** 0.5 + (z @ z / 2 + z.sum()) / len(z) + 0.5


def schwefel(z):
    def term(z):
        if abs(z) <= 500:
            return z * np.sin(abs(z) ** 0.5)
        folded = 500 - abs(z) % 500
        return np.sign(z) * folded * np.sin(folded**0.5) - (abs(z) - 500) ** 2 / (10_000 * DIM)

    return 418.9828872724338 * DIM - sum(map(term, 10 * z + 420.9687462275036))


def by_the_report(function, data, x):
    shifts = np.loadtxt(data / f"shift_data_{function}.txt", ndmin=2)[:3, :DIM]
    matrices = np.loadtxt(data / f"M_{function}_D10.txt").reshape(-1, DIM, DIM)
    z = [matrix @ (x - shift) for matrix, shift in zip(matrices, shifts, strict=False)]
    if function == 4:
        return rastrigin(z[0]) + 800
    if function == 6:
        y = z[0][np.loadtxt(data / "shuffle_data_6_D10.txt", int) - 1]
        return y[0] ** 2 + 1e6 * y[1:4] @ y[1:4] + hgbat(y[4:8]) + rastrigin(y[8:]) + 1800
    squares = np.sum((x - shifts) ** 2, axis=1)
    weights = np.exp(-squares / (2 * DIM * np.array([20, 10, 10]) ** 2)) / np.sqrt(squares)
    parts = [schwefel(x - shifts[0]), rastrigin(z[1]) + 200, hgbat(z[2]) + 100]
    return np.average(parts, weights=weights / weights.max() if weights.any() else None) + 2400


@pytest.mark.parametrize("function", [4, 6, 10])
def test_values_follow_the_report_inside_and_outside_the_box(data, function):
    problem, random = jh.problems.cec2022(function, data=data), np.random.default_rng(1)
    scales = np.repeat([0.01, 10, 100, 500, 10_000], 4)[:, None]
    points = problem.args.centre + scales * random.uniform(-1, 1, (len(scales), DIM))
    # The last has weights that are denormal numbers.
    points = np.vstack([points, problem.args.centre + np.sqrt(720 * 2 * 20**2)])
    expected = [by_the_report(function, data, x) for x in points]
    np.testing.assert_allclose(values(problem, points), expected, rtol=1e-11)
    assert problem(problem.args.centre.tolist()) == pytest.approx(problem.optimum, abs=1e-11)


def test_a_stored_sweep_has_columns_and_targets_and_replays(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    problems = [jh.problems.cec2022(function, data="input_data") for function in (4, 10)]
    jh.sweep(problems, jh.DE(population=37), seeds=3, generations=30, out="runs")
    monkeypatch.chdir(data)
    runs = jh.load(tmp_path / "runs")
    assert runs.table["problem"].tolist() == ["cec2022_f04_10d"] * 3 + ["cec2022_f10_10d"] * 3
    assert runs.table["dim"].tolist() == [DIM] * 6
    assert min(runs.targets) == 1e-8
    for row, x in zip(runs.table.itertuples(), runs.x, strict=True):
        expected = by_the_report(row.function, data, x) - {4: 800, 10: 2400}[row.function]
        assert row.error == pytest.approx(expected, rel=1e-11)
    assert runs.replay(5).value == runs.table["value"][5]


def test_landscapes_can_be_batched(data):
    problem, x = jh.problems.cec2022(6, data=data), np.linspace(-50, 50, DIM)
    moved = problem.args._replace(shifts=problem.args.shifts + 1)
    both = jax.tree.map(lambda *leaves: np.stack(leaves), problem.args, moved)
    with jax.enable_x64(True):
        found = jax.vmap(problem.objective, (None, 0))(x, both)
    np.testing.assert_allclose(found, [by_the_report(6, data, x - step) for step in (0, 1)])


def test_float32_and_points_of_another_length_are_refused(data):
    problem = jh.problems.cec2022(6, data=data)
    with pytest.raises(ValueError, match="runs in float64"):
        jh.sweep(problem, jh.RandomSearch(), evaluations=100, precision="float32")
    with pytest.raises(ValueError, match=r"one point of 10 numbers, got shape \(1,\)"):
        problem([0.0])


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ({"type": "cec2022", "function": 13}, r"function must be in \[1, 12\]"),
        ({"type": "cec2017", "function": 2}, "withdrew function 2"),
        ({"type": "cec2022", "function": 4, "dim": 30}, r"one of \[2, 10, 20\] .* got 30"),
        ({"type": "cec2022", "function": 6, "dim": 2}, r"one of \[10, 20\] for function 6"),
        ({"type": "cec2017", "function": 29, "dim": 20}, r"one of \[10, 30, 50, 100\]"),
        ({"type": "cec2022", "function": 4, "dim": 20}, r"M_4_D20\.txt is missing"),
        ({"type": "cec2022", "function": 5}, r"shift_data_5\.txt is missing"),
        ({"type": "cec2022", "function": 4, "data": None}, "data must be the path of a folder"),
    ],
)
def test_wrong_arguments_are_named(data, recipe, message):
    with pytest.raises(ValueError, match=message):
        catalogue.build({"data": data} | recipe)


def test_wrong_folders_are_named(data):
    (data / "empty").mkdir()
    for name, cause in [
        ("gone", "cannot open"),
        ("M_4_D10.txt", "cannot open"),
        ("empty", "has no"),
    ]:
        with pytest.raises(ValueError, match=cause) as error:
            jh.problems.cec2022(4, data=data / name)
        assert str(data / name) in str(error.value)
    (data / "M_1_D15.txt").touch()
    with pytest.raises(ValueError, match="holds the data of CEC 2020"):
        jh.problems.cec2017(4, data=data)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("M_6_D10.txt", lambda text: b"", "is cut short: it has 0 of 100"),
        ("M_6_D10.txt", lambda text: text[:-2], "is cut short, within the number"),
        ("M_10_D10.txt", lambda text: text[: len(text) // 2], "is cut short: it has 500 of 1,000"),
        ("shift_data_6.txt", lambda text: text[:1010], "is cut short"),
        ("shuffle_data_6_D10.txt", lambda text: text[:-2], "does not list 1 to 10 once each"),
        ("M_6_D10.txt", lambda text: text * 2, "goes on after its 100 numbers"),
        ("M_6_D10.txt", lambda text: text.replace(b".", b","), "holds '.*,.*', which is not a"),
        ("M_6_D10.txt", lambda text: b"nan " + text[25:], "holds 'nan'"),
        ("M_6_D10.txt", lambda text: text.decode().encode("utf-16"), "is not UTF-8"),
        ("M_6_D10.txt", lambda text: text.ljust(cec_reader.MOST_BYTES + 1), "is larger than"),
    ],
)
def test_a_damaged_file_is_named(data, name, change, message):
    (data / name).write_bytes(change((data / name).read_bytes()))
    with pytest.raises(ValueError, match=f"{re.escape(name)} {message}"):
        jh.problems.cec2022(10 if "_10_" in name else 6, data=data)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: b"\r\n" + text.replace(b"\n", b"\r\n\r\n"),
        lambda text: text.strip(),
    ],
)
def test_files_as_people_save_them_read_alike_from_the_folder_above(data, change):
    clean = jh.problems.cec2022(6, data=data).args
    for path in list(data.iterdir()):
        path.write_bytes(change(path.read_bytes()))
        path.rename(path.with_name(path.name.swapcase()))
    data.rename(data.with_name("Input_Data"))
    jax.tree.map(
        np.testing.assert_array_equal, jh.problems.cec2022(6, data=data.parent).args, clean
    )


@needs_data
@pytest.mark.parametrize(("year", "dim"), [(2022, 10), (2022, 20), (2017, 10), (2017, 30)])
def test_values_and_optima_agree_with_the_organisers_code(year, dim):
    with (SHARED / "values.csv").open() as file:
        rows = [r for r in csv.DictReader(file) if (r["suite"], r["dim"]) == (str(year), str(dim))]
    assert len(rows) == {2022: 12, 2017: 29}[year]
    index = np.arange(1, dim + 1)
    points = [100 * np.sin(index), 50 * np.sin(2 * index), 10 * np.sin(3 * index)]
    for row in rows:
        problem = official(year, int(row["function"]), dim)
        *found, least = values(problem, [*points, problem.args.centre])
        expected = [float(row[f"at_{k}"]) for k in (1, 2, 3)]
        np.testing.assert_allclose(found, expected, rtol=1e-9, err_msg=problem.name)
        assert least == pytest.approx(problem.optimum, abs=1e-10), problem.name


@needs_data
@pytest.mark.parametrize(("suite", "folder"), [("cec2017", "2022"), ("cec2022", "2017")])
def test_the_other_suites_folder_is_refused(suite, folder):
    with pytest.raises(ValueError, match=f"holds the data of CEC {folder}"):
        getattr(jh.problems, suite)(4, data=SHARED / folder)
