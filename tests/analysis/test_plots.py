import dataclasses
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from matplotlib import image, pyplot
from matplotlib.figure import Figure
from matplotlib.text import Text

import jaxheur as jh
from jaxheur import plots
from jaxheur.analysis import drawing, figures, panels

NAMES = ["$a$", "_hidden", "<b>", r"$\frac$", "two\nlines"]


def drawn_texts(ax):
    ax.figure.draw_without_rendering()
    return {text.get_text(): text for text in ax.figure.findobj(Text)}


@pytest.mark.parametrize("kind", ["convergence", "ecdf", "distribution", "ranks"])
def test_names_stay_text(made, kind):
    given = {"history": [[3, 2], [2, 1]], "hits": [[5], [-1]]}
    runs = made({(r"$\p$", name): given for name in NAMES}, optimum=0.0, targets=[2])
    ax = Figure().add_subplot()
    assert getattr(runs.plot, kind)(ax) is ax
    texts = drawn_texts(ax)
    assert not any(texts[name.replace("\n", r"\n")].get_parse_math() for name in NAMES)


def test_convergence_draws_median_errors_and_counts_failures(made):
    history = [[0, 6, 9.99], [np.nan, 2, 9], [np.nan] * 3]
    ax = made({("p", "a"): {"history": history}}, maximize=True, optimum=10.0).plot.convergence()
    assert ax.lines[0].get_xydata().tolist() == [[10, np.inf], [20, 8], [30, 1]]


@pytest.mark.parametrize(
    ("numbers", "scale"),
    [
        ([1e-9, 3], "log"),
        ([0, 1e-7, 3], "symlog"),
        ([-2, 1e-7, 3], "symlog"),
        ([0, 5e-324, 1e300], "symlog"),
        ([1e-8, 1e-8], "log"),
        ([2, 3], "linear"),
        ([0, 0], "linear"),
    ],
)
def test_an_axis_shows_every_number(numbers, scale):
    ax = Figure().add_subplot()
    low, high = drawing.scale(ax, "y", np.array([*numbers, np.inf]), logarithmic=True)
    assert low < min(numbers) <= max(numbers) < high
    assert ax.get_yscale() == scale


def test_negative_values_and_unusable_runs_are_shown(made):
    ax = made({("p", "a"): [-300, -1, np.nan], ("p", "b"): [np.nan] * 3}).plot.distribution()
    assert ax.get_xlim()[0] < -300
    assert {"1 failed or infeasible", "3 failed or infeasible"} <= drawn_texts(ax).keys()


def test_the_best_twelve_of_a_large_grid_are_drawn(made):
    runs = made({("p", "a"): -np.arange(20.0)}, grid={"k": range(20)})
    ax = runs.plot.distribution()
    assert [t.get_text() for t in ax.get_yticklabels()] == [f"a, k={k}" for k in range(8, 20)]
    assert "12 of 20" in ax.get_title("left")


def test_heatmap_puts_each_median_in_its_cell(made):
    grid = {"w": [0.9, 0.9, 0.1, 0.1], "$c$": ["x", "$y$", "x", "$y$"]}
    runs = made({("p", "a"): [1, 3, 4, 6, 7, 9, np.nan, np.nan]}, grid=grid)
    ax = runs.plot.heatmap()
    assert ax.images[0].get_array().tolist() == [[8, 2], [None, 5]]
    assert not drawn_texts(ax)["$y$"].get_parse_math()
    assert runs.plot.heatmap("$c$").get_ylabel() == "w"


def test_a_sheet_has_a_panel_for_each_function_and_says_what_it_omits(made, suite, monkeypatch):
    monkeypatch.setattr(figures, "MOST_PANELS", 2)
    figure = figures.sheet(suite(3, 2, ["a"])._study, panels.convergence)
    assert [ax.get_title("left") for ax in figure.axes] == ["f1, 2-D", "f2, 2-D"]
    assert "first 2 of 3" in figure.get_supxlabel()


def test_save_convergence_writes_a_png(made, tmp_path):
    runs = made({("問題", "a"): {"history": [[1, 1e-4, 0, -1e-16]]}}, optimum=0.0)
    assert image.imread(runs.plot.save_convergence(tmp_path / "new" / "a.png")).std() > 0


def test_mistakes(made):
    runs = made({("p", "a"): [1], ("q", "a"): [1]})
    for call, message in [
        (runs.plot.distribution, "problem='p'"),
        (lambda: runs.plot.distribution("p", problem="p"), "ax must be"),
        (lambda: runs.plot.convergence(problem="p"), "no history"),
        (lambda: runs.plot.heatmap(problem="p"), "varies two settings"),
        (lambda: plots.surface(jh.problems.sphere(dim=3)), "two free variables"),
        (lambda: plots.top_view(jh.problems.sphere(), points=[9, 9]), "points is outside"),
        (lambda: plots.tour(jh.problems.sphere(), [0, 1]), "no coordinates"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_a_plot_that_is_refused_leaves_no_empty_figure(made):
    unequal = {("p", "a"): [1, 2], ("p", "b"): {"value": [1, 2], "population": 20}}
    plot = made(unequal, grid={"j": [1, 2], "k": [1, 2]}).plot
    for call, message in [
        (plot.convergence, "no history"),
        (plot.ecdf, "no first hits"),
        (plot.distribution, "different numbers of evaluations"),
        (lambda: plot.heatmap(algorithm="a"), "different numbers of evaluations"),
        (made({("p", "a"): [1], ("q", "b"): [1]}).plot.ranks, "none can be ranked"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert not pyplot.get_fignums()


def slope(x):
    return x[0] + 10 * x[1]


@pytest.mark.parametrize("wrap", [lambda f: f, jh.PythonObjective])
def test_views_show_the_objective_the_right_way_round(wrap):
    problem = jh.Problem(wrap(slope), [(0, 1), (2, 4)], inequality=lambda x: x[0] - 0.5)
    top = plots.top_view(problem, points={"_a": [1, 2]}, resolution=2)
    assert top.collections[0].get_array().tolist() == [[20, 21], [40, 41]]
    assert "_a" in drawn_texts(top)
    cut = plots.cross_section(problem, along=1, at=1, points=[0, 3], resolution=2)
    _, infeasible, point = (line.get_xydata().tolist() for line in cut.lines)
    assert (infeasible, point) == ([[2, 21], [4, 41]], [[3, 30]])


def test_an_empty_dict_of_points_marks_nothing():
    assert not plots.top_view(jh.problems.sphere(), points={}, resolution=2).lines


def test_a_view_is_in_the_precision_of_a_run():
    def in_float32(x):
        return jax.lax.scan(lambda total, gene: (total + gene, None), np.float32(0), x)[0]

    stamps = jh.Problem(lambda x: x[0] - 1.7e9, [(1.7e9, 1.7e9 + 1), (0, 1)])
    for problem in (stamps, jh.Problem(in_float32, [(0, 1), (-1, 1)])):
        cut = plots.cross_section(problem, resolution=3)
        assert cut.lines[0].get_ydata().tolist() == [0, 0.5, 1]


def test_surface_marks_a_sweeps_points(made):
    problem = jh.Problem(lambda x: jnp.sum(x) + 7, jh.Box(0, 1, dim=2))
    ax = plots.surface(problem, points=made({("p", "a"): [7, 7]}), resolution=3)
    assert ax.lines[0].get_data_3d()[2].tolist() == [7, 7]
    assert "a" in drawn_texts(ax)


def test_a_surfaces_legend_is_within_the_figure():
    problem = jh.Problem(slope, [(0, 1), (0, 1)])
    ax = plots.surface(problem, points={"a": [[0, 0], [0.5, 0.5]]}, resolution=3)
    ax.figure.draw_without_rendering()
    assert ax.get_legend().get_window_extent().y0 >= 0


def test_animation_has_a_frame_for_each_generation(tmp_path):
    from PIL import Image

    problem, key = jh.problems.sphere(), jax.random.key(0)
    result = jh.solve(problem, jh.RandomSearch(), key=key, generations=3, history="populations")
    ax = Figure((2, 2)).add_subplot()
    plots.animation(problem, result, ax, resolution=5).save(tmp_path / "a.gif", "pillow")
    assert np.array_equal(ax.lines[0].get_xydata(), result.history.population[-1])
    with Image.open(tmp_path / "a.gif") as gif:
        assert gif.n_frames == 3


def test_a_tour_is_closed_and_titled_with_its_length():
    problem = jh.problems.tsp([(0, 0), (3, 0), (3, 4), (0, 4)])
    ax = plots.tour(problem, [0, 2, 1, 3])
    assert ax.lines[0].get_xydata().tolist() == [[0, 0], [3, 4], [3, 0], [0, 4], [0, 0]]
    assert ax.get_title("left") == "tsp: 18"
    with pytest.raises(ValueError, match="once each"):
        plots.tour(problem, [0, 1, 1, 2])


@pytest.mark.parametrize("kind", ["convergence", "distribution", "ranks"])
def test_long_labels_keep_what_tells_them_apart(made, kind):
    label = "Gaussian(scale=Exponential(start={}, end=1e-06), rate={}, boundary=Reflect(margin=0))"
    grid = [label.format(start, rate) for start in (0.1, 0.3) for rate in (0.2, 0.7)]
    runs = made({("p", "genetic algorithm"): {"history": [[2, 1]] * 4}}, grid={"mutation": grid})
    ax = getattr(runs.plot, kind)()
    texts = ax.get_legend().get_texts() if kind == "convergence" else ax.get_yticklabels()
    for text, start, rate in zip(texts, "1133", "2727", strict=True):
        assert len(text.get_text()) <= 48
        assert re.search(rf"rt=0\.{start}.*te=0\.{rate}", text.get_text())


def test_names_that_cannot_be_told_apart_are_numbered():
    assert drawing.distinct(["a\n", r"a\n", "b"]) == [r"a\n #1", r"a\n #2", "b"]


def test_each_panel_has_its_own_title_and_says_value_or_error(made):
    names = [f"{'a long name, ' * 5}{n}{', and more' * 5}" for n in ("known", "unknown")]
    runs = made({(name, "a"): {"history": [[2, 1]]} for name in names})
    unknown = runs._study.problems[names[1]]
    problems = {names[0]: dataclasses.replace(unknown, optimum=0.0), names[1]: unknown}
    study = dataclasses.replace(runs._study, problems=problems)
    axes = figures.sheet(study, panels.convergence).axes
    assert [ax.get_ylabel() for ax in axes] == ["error", "value"]
    axes = figures.sheet(study, panels.distribution).axes
    assert [ax.get_xlabel().split()[0] for ax in axes] == ["error", "value"]
    assert ["unknown" in ax.get_title("left") for ax in axes] == [False, True]
