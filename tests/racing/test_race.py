import shutil

import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

import jaxheur as jh
from jaxheur.analysis import elimination
from jaxheur.cli.experiment import read_experiment
from jaxheur.cli.main import app
from jaxheur.core.algorithm import RunSpec
from jaxheur.sweeps.candidates import Proposer

SPACE = {
    "inertia": jh.Real(0, 1),
    "social": jh.Real(0, 3),
    "topology": jh.Choice(["global", "ring"]),
}
POOR = jh.PSO(population=12, inertia=0.99, cognitive=2, social=2.5)
OPTIONS = {"runs": 400, "evaluations": 600, "key": 1}


def ellipsoid(shift, unit=1.0):
    def value(x, args):
        return args[1] * jnp.sum(np.array([1, 10, 100]) * (x - args[0]) ** 2)

    return jh.Problem(value, jh.Box(-5, 5, dim=3), args=np.array([shift, unit]))


TRAINING = {"a": ellipsoid(1.5), "b": ellipsoid(-2.0)}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("race") / "out"
    return folder, jh.race(TRAINING, POOR, SPACE, out=folder, **OPTIONS)


def test_a_poor_swarm_is_mended_within_the_budget_and_tested_on_fresh_seeds(stored):
    folder, raced = stored
    unseen = jh.sweep(ellipsoid(0.7), {"a": POOR, "b": raced.algorithm}, seeds=20, evaluations=600)
    before, after = unseen.summary()["median"]
    assert raced.improved and after < before / 1000 and raced.algorithm.cognitive == 2
    assert raced.table["inertia"][0] == raced.algorithm.inertia
    steps = [jh.load(step).table for step in sorted((folder / "steps").iterdir())]
    assert 350 < sum(map(len, steps)) + len(raced.test) <= 400
    assert raced.table["runs"].sum() == sum(map(len, steps))
    seeds = [seed for table in (*steps, raced.test.table) for seed in table["seed"].unique()]
    assert len(set(seeds)) == len(seeds)
    late, first = (raced.table.query(f"first_round == {n}")["inertia"] for n in (3, 1))
    assert late.std() < first.std()


def test_a_race_resumes_to_the_same_result_and_a_changed_one_is_refused(stored, tmp_path):
    folder, raced = shutil.copytree(stored[0], tmp_path / "out"), stored[1]
    for lost in [folder / "test", *sorted((folder / "steps").iterdir())[2:]]:
        shutil.rmtree(lost)
    kept = {path: path.stat().st_mtime_ns for path in folder.glob("steps/*/runs/*")}
    assert jh.race(TRAINING, POOR, SPACE, out=folder, **OPTIONS).table.equals(raced.table)
    assert kept and kept == {path: path.stat().st_mtime_ns for path in kept}
    with pytest.raises(ValueError, match="its key= differs"):
        jh.race(TRAINING, POOR, SPACE, out=folder, **OPTIONS | {"key": 2})
    with pytest.raises(ValueError, match="args"):
        jh.race(TRAINING | {"a": ellipsoid(0.0)}, POOR, SPACE, out=folder, **OPTIONS)
    with pytest.raises(ValueError, match="no race"):
        jh.race(TRAINING, POOR, SPACE, out=folder / "steps", **OPTIONS)


def test_no_problems_units_matter(stored):
    scaled = TRAINING | {"b": ellipsoid(-2.0, unit=2.0**40)}
    assert jh.race(scaled, POOR, SPACE, **OPTIONS).table.equals(stored[1].table)


def test_the_start_stays_unless_the_winner_is_better():
    good = POOR.replace(inertia=0.4, social=1.5)
    raced = jh.race(TRAINING, good, {"inertia": jh.Real(0.95, 1)}, **OPTIONS)
    assert raced.algorithm is good and not raced.improved and "start stays" in repr(raced)
    assert raced.table["candidate"][0] == 0


def test_a_race_finds_its_way_where_no_run_is_feasible():
    problem = ellipsoid(1.5)
    problem = problem.replace(inequality=lambda x, args: 1 + ellipsoid(0).objective(x, args))
    raced = jh.race(problem, POOR, SPACE, **OPTIONS)
    before, after = raced.test.table.groupby("algorithm", observed=True)["violation"].median() - 1
    assert after < before / 100


@pytest.mark.parametrize(
    ("space", "runs", "cause"),
    [
        ({"inertai": jh.Real(0, 1)}, 400, "inertia"),
        ({"social": jh.Real(-2, -1)}, 400, "PSO.social must"),
        (SPACE, 30, "too few"),
    ],
)
def test_bad_arguments_are_refused_before_any_run(space, runs, cause):
    with pytest.raises(ValueError, match=cause):
        jh.race(TRAINING, POOR, space, runs=runs, evaluations=600)


def test_candidates_are_distinct_valid_and_of_few_sizes():
    space = {
        "population": jh.Int(4, 400, log=True),
        "mutation.rate": jh.Real(0, 1),
        "survival": jh.Choice([jh.operators.Plus(6), "generational"]),
    }
    spec, rng = RunSpec(jh.Box(0, 1, dim=4), evaluations=100), np.random.default_rng(0)
    proposer = Proposer(jh.GA(), jh.Space(space), [spec], rng)
    found = proposer.spread(60)
    found += proposer.near([proposer.start, found[0]], 60, 0.5)
    assert len({repr(each.algorithm) for each in found}) == 120
    sizes = {each.algorithm.population for each in found}
    assert 4 <= len(sizes) <= 7 and min(sizes) == 4 and max(sizes) <= 100
    assert all(each.algorithm.mutation.rate == each.settings["mutation.rate"] for each in found)


def test_candidates_are_dropped_as_friedmans_and_conovers_tests_say():
    rng, gated = np.random.default_rng(0), set()
    for _ in range(100):
        scores = np.round(rng.normal(np.linspace(0, 1.2, 6), size=(7, 6)), 1)
        ranks = stats.rankdata(scores, axis=1)
        # Conover's test is the least significant difference of an analysis of variance on ranks.
        residuals = ranks - ranks.mean(axis=0)
        gap = stats.t.isf(0.025, 30) * np.sqrt(2 * (residuals**2).sum() / 30 / 7)
        differs = stats.friedmanchisquare(*scores.T).pvalue <= 0.05
        near = ranks.mean(axis=0) <= ranks.mean(axis=0).min() + gap
        assert sorted(elimination.survivors(scores)) == list(np.flatnonzero(near | (not differs)))
        gated.add(differs)
    assert gated == {True, False}


HEAD = 'problems = "sphere"\nalgorithms = [{ type = "pso", inertia = 0.99 }]\nevaluations = 300\n'
RANGE = 'space.inertia = { type = "real", lower = 0, upper = 1 }\n'


def test_the_command_runs_a_race_and_reports_it(tmp_path):
    (file := tmp_path / "race.toml").write_text(f"{HEAD}[race]\nruns = 200\n{RANGE}")
    out = str(tmp_path / "out")
    ran = CliRunner().invoke(app, ["run", str(file), "--out", out], catch_exceptions=False)
    assert "winner is better" in ran.output
    CliRunner().invoke(app, ["report", out], catch_exceptions=False)
    assert "winner is better" in (tmp_path / "out/report/report.html").read_text()
    assert "inertia" in (tmp_path / "out/report/race.csv").read_text()


def test_a_file_may_sample_its_grid_and_give_a_problem_a_start_range(tmp_path):
    space = '{ type = "box", lower = -9, upper = 9, dim = 2, start = [4, 9] }'
    head = HEAD.replace('"sphere"', f'{{ type = "sphere", space = {space} }}')
    (file := tmp_path / "e.toml").write_text(f"{head}[sample]\ncount = 8\nkey = 2\n{RANGE}")
    arguments = read_experiment(file)
    assert arguments["grid"].equals(jh.sample({"inertia": jh.Real(0, 1)}, 8, key=2))
    assert repr(arguments["problems"][0].space) == "Box(-9, 9, dim=2, start=(4, 9))"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"[race]\n{RANGE}", "race: runs is missing"),
        (f"seeds = 3\n[race]\nruns = 200\n{RANGE}", "takes no seeds"),
        (f"[race]\nrnus = 200\n{RANGE}", "rnus"),
        (f"[sample]\n{RANGE}", "count"),
        (f"grid.social = [1]\n[sample]\ncount = 4\n{RANGE}", "place of a grid"),
    ],
)
def test_mistakes_in_a_file_are_named(tmp_path, text, cause):
    (file := tmp_path / "e.toml").write_text(HEAD + text)
    with pytest.raises(ValueError, match=cause):
        read_experiment(file)


def test_a_race_sets_only_active_settings_and_joins_nested_names():
    space = {
        "max_velocity": jh.Real(0.1, 0.5, step=0.1),
        "cognitive": jh.Real(0, 2, when={"max_velocity": [0.1, 0.3]}),
        "boundary": {"velocity": jh.Real(-1, 0)},
    }
    raced = jh.race(TRAINING, POOR, space, **OPTIONS | {"runs": 150})
    tried = raced.table.query("candidate > 0")
    assert set(tried["max_velocity"]) <= {0.1, 0.2, 0.3, 0.4, 0.5}
    assert tried["cognitive"].notna().tolist() == tried["max_velocity"].isin([0.1, 0.3]).tolist()
    assert tried["cognitive"].hasnans and tried["cognitive"].count()
    assert tried["boundary.velocity"].between(-1, 0).all()
