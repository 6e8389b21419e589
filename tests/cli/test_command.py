import os
import random
import re
import subprocess
import sys
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest
from typer.testing import CliRunner

import jaxheur as jh
from jaxheur.cli.best_points import best_points
from jaxheur.cli.experiment import read_experiment
from jaxheur.cli.main import app
from jaxheur.store import codec
from jaxheur.sweeps.request import Request

ROOT = Path(__file__).parents[2]
HEAD = 'problems = "sphere"\nalgorithms = "PSO"\ngenerations = 5\n'


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_the_worked_example_agrees_with_an_independent_simulation():
    result = command("run", ROOT / "experiments/ga_vs_pso.toml")
    assert result.exit_code == 0
    assert re.search(r"pso_subswarms +4096 +1\.0640", result.output)
    assert Path("results/ga_vs_pso/convergence.png").read_bytes().startswith(b"\x89PNG")
    values = jh.load("results/ga_vs_pso").table.pivot(index="seed", columns="algorithm")["value"]
    assert values.median().tolist() == pytest.approx([1.26, 1.0640987, 1.0640987], rel=0.01)
    shares = (values <= [1.208231, 1.098832, 1.098832]).mean()
    assert shares.tolist() == pytest.approx([0.35, 0.97, 0.98], abs=0.02)


def test_a_users_problem_runs_resumes_reports_and_is_never_overwritten():
    Path("study").mkdir()
    Path("study/model.py").write_text(
        "import jaxheur as jh\n"
        "def make(top):\n"
        "    return jh.Problem(lambda x: x[0], [(0, top)], maximize=True, name='[red]\\x1b[2J')\n"
    )
    text = 'problems = [{ type = "model.py:make", top = 3 }]\ngenerations = 30\n[algorithms.pso]\n'
    Path("study/e.toml").write_text(text + "[grid]\npso.inertia = [0.5, 0.6]")
    for _ in range(2):
        result = command("run", "study/e.toml", "--out", "out")
        assert r"[red]\x1b[2J" in result.output
        assert jh.load("out").table["value"].tolist() == [3, 3]
    Path("study/e.toml").write_text(text.replace("30", "31"))
    refused = command("run", "study/e.toml", "--out", "out")
    assert refused.exit_code == 1
    assert "was 30, and is now 31" in refused.stderr
    assert command("report", "out").exit_code == 0
    assert list(Path("out/report").glob("*.html"))


def test_a_fit_prints_its_best_point_by_name():
    Path("model.py").write_text(
        "def loss(p): return (p['rate'] - 0.7) ** 2 + (p['lag\\x1b[2J'] - 3) ** 2 - p['gain']"
    )
    Path("e.toml").write_text(
        'algorithms = "PSO"\nseeds = 2\ngenerations = 100\n'
        '[problems]\nobjective = "model.py:loss"\n'
        '[problems.space]\nrate = { type = "real", lower = 0, upper = 3 }\n'
        '"lag\\u001b[2J" = { type = "int", lower = 0, upper = 9 }\n'
        'gain = { type = "choice", options = [1, 2] }\n'
    )
    output = command("run", "e.toml").output
    assert "Best on loss: -2 (" in output
    assert float(re.search(r"  rate = (.*)", output)[1]) == pytest.approx(0.7, abs=1e-3)
    assert "  lag\\x1b[2J = 3\n  gain = 2\n" in output


def test_many_cases_long_vectors_pytrees_and_failures_are_printed_briefly():
    def loss(p, case):
        return jnp.where(case == 1, jnp.nan, p["t"] + p["layer"]["w"].sum())

    box = jh.Box.like({"layer": {"w": np.zeros((40, 5))}, "t": 0.0}, 1e6, 1e6 + 1)
    runs = jh.sweep(jh.Problem(loss, box), jh.RandomSearch(), cases=np.arange(12), generations=1)
    lines = list(best_points(runs))
    assert re.fullmatch(r"  layer\.w = \[.{30,150}\] \(200 numbers\)", lines[1])
    assert runs.x[0]["t"].dtype.type(lines[2].removeprefix("  t = ")) == runs.x[0]["t"]
    assert lines[3] == "Every run failed on loss, case 1."
    assert lines[-1] == "Those are the first 10 of 12 best points."


def test_an_unwritable_folder_is_named(monkeypatch):
    Path("e.toml").write_text(HEAD)
    assert command("run", "e.toml", "--out", "locked/old").exit_code == 0
    # Root may write anywhere, so changing the folder's mode would not do.
    access = os.access
    monkeypatch.setattr(
        os,
        "access",
        lambda p, mode: access(p, mode) and not (mode & os.W_OK and "locked" in str(p)),
    )
    for *arguments, folder in [
        ("run", "e.toml", "--out", "locked/old"),
        ("run", "e.toml", "--out", "locked/new/deeper"),
        ("report", "locked/old"),
    ]:
        result = command(*arguments, folder)
        assert result.exit_code == 1
        assert re.search(rf"Cannot write to .*{folder}.*read-only.*--out", result.stderr)
    assert command("report", "locked/old", "--out", "elsewhere").exit_code == 0
    assert Path("elsewhere/report.html").is_file()


def meaning(path):
    arguments = read_experiment(Path(path))
    request = Request.of(arguments.pop("problems"), arguments.pop("algorithms"), **arguments)
    problems = [problem.origin.recipe for problem in request.problems.values()]
    return (
        problems,
        codec.to_data(request.algorithms),
        request.budgets,
        len(request.scope),
        request.precision,
    )


def test_the_starter_file_reads_the_same_however_it_is_saved():
    assert command("init").exit_code == 0
    assert command("init").exit_code == 1
    text, expected = Path("experiment.toml").read_text(), meaning("experiment.toml")
    assert expected[3] == 800
    shouted = re.sub(r"\b(type|dim|seeds|rastrigin|float32)\b", lambda m: m[0].upper(), text)
    for variant in ("\ufeff" + text, text.replace("\n", "\r\n\r\n"), shouted):
        Path("variant.toml").write_bytes(variant.encode())
        assert meaning("variant.toml") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "seed = 3", "Unknown key 'seed'. Did you mean 'seeds'"),
        (HEAD + 'seeds = "ten"', "seeds = 'ten' is wrong. It must be a count"),
        (HEAD + "seeds = 1 2", "not valid TOML.*line 4"),
        (HEAD.replace("sphere", "spere"), r"problems\[0\]: Unknown problem 'spere'. Did you mean"),
        (HEAD.replace('"sphere"', '{ type = "sphere", dims = 3 }'), "Did you mean 'dim'"),
        (HEAD.replace("sphere", "gone.py:f"), "problems: There is no file .*gone.py"),
        (HEAD.replace("sphere", "model.py:los"), "Did you mean 'loss'"),
        (
            HEAD.replace('"sphere"', '{ objective = "model.py:loss", space = [[0, 1]] }'),
            "model.py, line 1: NameError",
        ),
        (HEAD.replace('"sphere"', '{ objective = "model.py:loss" }'), "needs `space`"),
        (HEAD.replace("generations = 5", ""), "one budget"),
        (HEAD + 'stop = { type = "stall" }', "stop: Stall needs `generations`"),
        (HEAD + "[grid]\ninertai = [1]", "Did you mean 'inertia'"),
        ("generations = 5", "problems is missing"),
        ('problems = "sphere"\n[algorithms.ga]\nseeds = 3', "algorithms.ga: seeds .*Move it above"),
        (
            'problems = "sphere"\n[algorithms.ga.mutation]\ntype = "reset"\nrate = 2',
            r"algorithms.ga: Reset.rate must be in \[0, 1\]",
        ),
    ],
)
def test_a_mistake_gets_a_short_message_and_stores_nothing(text, message):
    Path("model.py").write_text("def loss(x): return undefined")
    Path("e.toml").write_text(text)
    result = command("run", "e.toml")
    assert result.exit_code == 1
    assert re.search(message, result.stderr), result.stderr
    assert result.stderr.count("\n") == 1
    assert not Path("results").exists()


def test_mangled_files_are_read_or_refused_clearly():
    text = re.search(r"```toml\n(.*?)```", (ROOT / "docs/experiments.md").read_text(), re.S)[1]
    Path("e.toml").write_text(text)
    assert meaning("e.toml")[3] == 800
    chooser, values = (
        random.Random(0),
        list(re.finditer(r'"[\w.]+"|\[[^][]*,[^][]*\]|\b\d[\w.-]*', text)),
    )
    odd = [
        "-1",
        "nan",
        "1e400",
        "true",
        '""',
        "[]",
        "{}",
        "[[1]]",
        "1979-05-27",
        "9" * 18,
        "{ type = 1 }",
    ]
    refusals = 0
    for _ in range(300):
        value = chooser.choice(values)
        Path("e.toml").write_text(text[: value.start()] + chooser.choice(odd) + text[value.end() :])
        try:
            meaning("e.toml")
        except ValueError:
            refusals += 1
    assert refusals > 200


@pytest.mark.parametrize(
    ("program", "unwanted"),
    [
        ("from jaxheur.cli.main import app; app(['--help'], standalone_mode=False)", "jax"),
        (
            "import jaxheur as jh; jh.solve, jh.GA, jh.problems.sphere",
            "pandas matplotlib optax rich",
        ),
    ],
)
def test_heavy_libraries_load_only_when_used(program, unwanted):
    check = f"{program}; import sys; assert not sys.modules.keys() & {unwanted.split()}"
    subprocess.run([sys.executable, "-c", check], check=True, capture_output=True)


def test_a_file_records_metrics_at_counts_from_the_users_code():
    Path("own.py").write_text(
        "import numpy\ncounts = numpy.array([5, 20])\ndef spread(now): return now.x.std()\n"
    )
    lines = 'history = "own.py:counts"\nmetrics = { spread = "own.py:spread" }\n'
    Path("e.toml").write_text(HEAD + lines)
    assert command("run", "e.toml").exit_code == 0
    assert jh.load("results/e").metrics["spread"].shape == (1, 2)


def test_a_file_nests_spaces_and_prints_the_active_parts():
    Path("model.py").write_text(
        "import jaxheur as jh\n"
        "loss = jh.PythonObjective(lambda p: p['sgd']['rate'] if 'sgd' in p else 9)"
    )
    Path("e.toml").write_text(
        'algorithms = "random_search"\nevaluations = 60\n'
        '[problems]\nobjective = "model.py:loss"\n'
        '[problems.space]\nkind = { type = "choice", options = ["sgd", "none"] }\n'
        'order = { type = "permutation", n = 2, when = { sgd.rate = [0.6, 0.9] } }\n'
        '[problems.space.sgd]\nwhen = { kind = "sgd" }\n'
        'rate = { type = "real", lower = 0.3, upper = 0.9, step = 0.3 }\n'
        'sizes = { type = "int", lower = 4, upper = 4, shape = [1, 2] }\n'
    )
    order = jh.Permutation(2, when={"sgd.rate": [0.6, 0.9]})
    sgd = {"rate": jh.Real(0.3, 0.9, step=0.3), "sizes": jh.Int(4, 4, shape=(1, 2))}
    parts = {"kind": jh.Choice(["sgd", "none"]), "order": order}
    wanted = jh.Space(parts | {"sgd": jh.Space(sgd, when={"kind": "sgd"})})
    [problem] = read_experiment(Path("e.toml"))["problems"]
    assert codec.space_data(problem.space) == codec.space_data(wanted)
    lines = "  kind = 'sgd'\n  sgd.rate = 0.3\n  sgd.sizes = [4, 4] in shape (1, 2)\n"
    assert lines in command("run", "e.toml", "--out", "out").output
