"""Quick forms of the experiments on sweeps."""

import numpy as np

from experiments import fit_odes, kills


def test_ode_fits_reach_the_noise_and_recover_the_rate():
    fits = fit_odes.fit(40)
    assert fits["value"].median() < 1.2 * fit_odes.NOISE
    assert np.median(np.abs(fits["rate"] / fits["true_rate"] - 1)) < 0.05


def test_a_killed_sweep_resumes_to_the_same_bits(tmp_path):
    assert kills.check(1, tmp_path) == 5 * kills.SEEDS_PER_KILL
