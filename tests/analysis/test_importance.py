import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.stats import qmc

from jaxheur.analysis import kriging

# Ishigami's variances, for a = 7 and b = 0.1.
PARTS = {"x1": (1 + np.pi**4 / 50) ** 2 / 2, "x2": 49 / 8, "x1 × x3": 8 * np.pi**8 / 22500}
ISHIGAMI = pd.Series(PARTS) / sum(PARTS.values())


def ishigami(points):
    x1, x2, x3 = np.pi * (2 * points.T[:3] - 1)
    return np.sin(x1) * (1 + 0.1 * x3**4) + 7 * np.sin(x2) ** 2


def named(points):
    return {f"x{place}": column for place, column in enumerate(points.T.tolist(), 1)}


def noisy(results, sd, seeds, key=0):
    noise = np.random.default_rng(key).normal(0, sd, (len(results), seeds))
    return (results[:, None] + noise).ravel()


def product(*sizes):
    return np.indices(sizes).reshape(len(sizes), -1).T


def assert_shares(table, expected, tolerance):
    """Whatever is not expected has no share."""
    assert set(expected.keys()) <= set(table.index)
    expected = pd.Series(expected).reindex(table.index, fill_value=0)
    assert table["share"].to_dict() == pytest.approx(expected.to_dict(), abs=tolerance)
    assert table["share"].sum() == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(
    ("count", "sd", "seeds", "key"),
    [(128, 0, 1, 0), (128, 0, 1, 1), (128, 2, 10, 2), (256, 1, 1, 3), (1024, 5, 5, 4)],
)
def test_ishigamis_shares_from_a_sample(made, count, sd, seeds, key):
    points = qmc.Sobol(4, rng=key).random(count)
    runs = made({("p", "a"): noisy(ishigami(points), sd, seeds)}, grid=named(points))
    table = runs.importance(of="value")
    assert_shares(table, ISHIGAMI, 0.05)
    assert table["share"].filter(like="x4").sum() < 0.02
    assert list(table.index[:3]) == ["x2", "x1", "x1 × x3"]
    noise = sd**2 / seeds
    assert table.attrs["noise"] == pytest.approx(noise / (noise + sum(PARTS.values())), abs=0.03)


def test_a_large_sample_is_read_in_part(made):
    points = np.random.default_rng(0).random((20_000, 3))
    table = made({("p", "a"): ishigami(points)}, grid=named(points)).importance(of="value")
    assert_shares(table, ISHIGAMI, 0.03)


@pytest.mark.parametrize(("sd", "seeds"), [(0, 1), (3, 1), (6, 4)])
def test_ishigamis_shares_from_a_grid(made, sd, seeds):
    points = (product(20, 20, 20, 2) + 0.5) / 20
    runs = made({("p", "a"): noisy(ishigami(points), sd, seeds)}, grid=named(points))
    assert_shares(runs.importance(of="value"), ISHIGAMI, 0.04)


def test_a_grids_shares_are_those_of_least_squares(made):
    points, results = product(2, 3, 4), np.random.default_rng(0).normal(size=24)

    def explained(columns):
        dummies = pd.get_dummies([str(row) for row in points[:, columns]]).to_numpy(float)
        return np.var(dummies @ np.linalg.lstsq(dummies, results)[0]) / results.var()

    expected = {f"x{i + 1}": explained([i]) for i in range(3)}
    for i, j in itertools.combinations(range(3), 2):
        expected[f"x{i + 1} × x{j + 1}"] = explained([i, j]) - explained([i]) - explained([j])
    expected["unexplained"] = 1 - sum(expected.values())
    for size in (1e-300, 1, 1e300):
        table = made({("p", "a"): results * size}, grid=named(points)).importance(of="value")
        assert_shares(table, expected, 1e-6)
    assert "seed noise cannot be told apart" in table.attrs["caption"]


def test_logarithmic_whole_named_and_unset_settings(made):
    u = qmc.Sobol(4, rng=0).random(128).T
    size, kind = (u[1] * 4).astype(int), (u[2] * 3).astype(int)
    grid = {
        "rate": (10 ** (-6 * u[0])).tolist(),
        "size": size.tolist(),
        "kind": np.array(["b", "c", "a"])[kind].tolist(),
        "maybe": [... if each < 0.5 else each for each in u[3].tolist()],
        "fixed": [1] * 128,
    }
    results = 4 * u[0] + size + 2 * (kind == 1) + 2 * (u[3] < 0.5)
    parts = pd.Series({"rate": 16 / 12, "size": 15 / 12, "kind": 8 / 9, "maybe": 1})
    runs = made({("p", "a"): results}, grid=grid)
    assert_shares(table := runs.importance(of="value"), parts / parts.sum(), 0.01)
    assert "fixed" not in table.index
    ticks = [tick.get_text() for tick in runs.plot.effects(of="value").get_xticklabels()]
    assert {"a", "b", "c", "unset", "0", "3"} <= set(ticks)


def test_three_settings_together_are_unexplained(made):
    points = qmc.Sobol(3, rng=0).random(128) * 2 - 1
    results = points[:, 0] + 3 * points.prod(axis=1)
    table = made({("p", "a"): results}, grid=named(points)).importance(of="value")
    assert_shares(table, {"x1": 0.5, "unexplained": 0.5}, 0.03)


def test_an_outlier_decides_values_but_not_ranks(made):
    points = product(6, 6)
    results = noisy(points[:, 0] * 1.0, 0.1, 1)
    results[-1] = 1e9
    runs = made({("p", "a"): results}, grid=named(points))
    assert runs.importance()["share"]["x1"] > 0.95
    assert runs.importance(of="value")["share"]["x1"] < 0.2


def test_failures_rank_last_and_have_no_value(made):
    points = product(4, 4)
    runs = made({("p", "a"): np.where(points[:, 1] == 3, np.nan, 1)}, grid=named(points))
    assert_shares(runs.importance(), {"x2": 1}, 1e-6)
    with pytest.raises(ValueError, match="4 of the runs failed"):
        runs.importance(of="value")


def test_problems_and_cases_count_alike_whatever_their_units(made):
    x1, x2 = product(2, 2).T
    results = {("p", "a"): [*x1, *(1e6 * x1 - 5)], ("q", "a"): [*x1, *(7 + x2 / 1e3)]}
    runs = made(results, grid=named(product(2, 2)), cases=2, optimum=-5.0)
    for of in ("rank", "value"):
        assert_shares(runs.importance(of=of), {"x1": 0.9, "x2": 0.1}, 1e-6)
    assert_shares(runs.importance(of="error"), {"x1": 1}, 1e-6)


def test_what_a_seed_adds_to_every_configuration_is_no_noise(made):
    points = product(3, 3)
    results = (points @ [2, 1])[:, None] + np.array([0, 100, -70])
    table = made({("p", "a"): results.ravel()}, grid=named(points)).importance(of="value")
    assert_shares(table, {"x1": 0.8, "x2": 0.2}, 1e-6)


def test_budgets_are_equal(made):
    x1, x2 = product(2, 2).T
    history = {"history": np.c_[x1, x1 - 9 * x2], "generations": 1 + x2}
    assert_shares(made({("p", "a"): history}, grid=named(product(2, 2))).importance(), {"x1": 1}, 0)


@pytest.mark.parametrize("points", [product(8, 8), qmc.Sobol(2, rng=0).random(64)])
@pytest.mark.parametrize(("sd", "seeds"), [(0, 1), (0, 2), (1, 1), (1, 5)])
def test_noise_alone_has_no_shares(made, points, sd, seeds):
    runs = made({("p", "a"): noisy(np.full(64, 0.1), sd, seeds)}, grid=named(points))
    for of in ("rank", "value"):
        assert_shares(table := runs.importance(of=of), {"unexplained": 1}, 0)
        assert "No setting has an effect" in repr(table)


def test_the_algorithm_is_named_if_several_have_a_grid(made):
    x1, x2 = product(2, 2).T
    runs = made({("p", "a"): x1, ("p", "b"): x2}, grid=named(product(2, 2)))
    assert_shares(runs.importance("b"), {"x2": 1}, 0)
    with pytest.raises(ValueError, match="name one, as in algorithm='a'"):
        runs.importance()


@pytest.mark.parametrize(
    ("grid", "arguments", "cause"),
    [
        (None, {}, "Sweep with grid="),
        (None, {"algorithm": "a"}, "'a' lacks runs of two or more"),
        (None, {"algorithm": "b"}, "Unknown algorithm 'b'"),
        (None, {"of": "ranks"}, "Did you mean 'rank'"),
        ({"x": [1, 2, 3, 4], "y": [2, 4, 1, 3]}, {}, "at least 16, and these 4 are neither"),
        ({"x": range(16), "y": range(32, 0, -2)}, {}, "'x' and 'y' change together"),
        ({"x": "ab" * 16, "y": "cd" * 16, "z": range(32)}, {}, "'x' and 'y' change together"),
    ],
)
def test_mistakes_are_named(made, grid, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        made({("p", "a"): np.arange(32.0)}, grid=grid).importance(**arguments)


def test_the_tiled_inverse_is_numpys():
    root = np.random.default_rng(0).normal(size=(150, 150))
    matrix = root @ root.T + 1e-3 * np.eye(150)
    inverse, log_determinant = kriging._inverted(matrix)
    np.testing.assert_allclose(inverse, np.linalg.inv(matrix), atol=1e-7)
    assert log_determinant == pytest.approx(np.linalg.slogdet(matrix)[1])


def test_the_plot_shows_each_settings_mean_result(made):
    points = qmc.Sobol(2, rng=0).random(64)
    results = 10 + points[:, 0] + 8 * (points[:, 1] - 0.5) ** 2
    runs = made({("p", "a"): results}, grid=named(points), maximize=True)
    ax = runs.plot.effects(of="value")
    assert [text.get_text() for text in ax.texts] == ["x2\n81%", "x1\n19%"]
    assert ax.get_ylabel() == "value (higher is better)"
    first, second = (line.get_ydata() for line in ax.lines if line.get_linewidth() > 2)
    middles = (np.arange(32) + 0.5) / 32
    np.testing.assert_allclose(first, 10.5 + 8 * (middles - 0.5) ** 2, atol=0.1)
    np.testing.assert_allclose(second, 10 + 8 / 12 + middles, atol=0.1)
    assert len(runs.plot.effects(settings="x1").texts) == 1
    with pytest.raises(ValueError, match="Unknown varied setting 'y'"):
        runs.plot.effects(settings=["y"])


def test_the_report_has_the_shares_or_says_why_not(made, tmp_path):
    x1, x2 = product(2, 2).T
    made({("p", "a"): 2 * x1 + x2}, grid=named(product(2, 2))).export(tmp_path)
    shares = pd.read_csv(tmp_path / "importance.csv", index_col="setting")["share"]
    assert shares.to_dict() == {"x1": 0.8, "x2": 0.2, "x1 × x2": 0, "unexplained": 0}
    assert "80%" in (tmp_path / "importance.svg").read_text(encoding="utf-8")
    few = made({("p", "a"): [1, 2, 3]}, grid={"x": [1, 2, 3], "y": [1, 3, 2]})
    assert "too few configurations" in few.report(tmp_path / "a.html").read_text(encoding="utf-8")
