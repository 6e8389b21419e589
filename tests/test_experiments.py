"""Quick forms of the experiments on sweeps."""

import shutil
from pathlib import Path

import numpy as np

from experiments import fit_odes, kills
from jaxheur.cli.experiment import read_experiment


def test_ode_fits_reach_the_noise_and_recover_the_rate():
    fits = fit_odes.fit(40)
    assert fits["value"].median() < 1.2 * fit_odes.NOISE
    assert np.median(np.abs(fits["rate"] / fits["true_rate"] - 1)) < 0.05


def test_a_killed_sweep_resumes_to_the_same_bits(tmp_path):
    assert kills.check(1, tmp_path) == 5 * kills.SEEDS_PER_KILL


def test_the_cec_file_describes_the_protocol(tmp_path):
    (data := tmp_path / "input_data").mkdir()
    for function in range(1, 13):
        np.savetxt(data / f"shift_data_{function}.txt", np.ones((10 if function > 7 else 1, 100)))
        matrices = np.tile(np.eye(10), (10 if function > 8 else 1, 1))
        np.savetxt(data / f"M_{function}_D10.txt", matrices)
        np.savetxt(data / f"shuffle_data_{function}_D10.txt", np.arange(1, 11))
    shutil.copy(Path(__file__).parents[1] / "experiments" / "cec2022.toml", tmp_path)
    sweep = read_experiment(tmp_path / "cec2022.toml")
    assert [p.name for p in sweep["problems"]] == [f"cec2022_f{f:02}_10d" for f in range(1, 13)]
    assert [type(a).__name__ for a in sweep["algorithms"].values()] == ["DE", "CMAES", "PSO"]
    assert (sweep["seeds"], sweep["evaluations"]) == (30, 200_000)
    assert [rule.error for rule in sweep["stop"]] == [min(sweep["problems"][0].origin.targets)]
