import numpy as np
import pytest
from matplotlib.image import imread

import fwpolicy as fw
from experiments import poster
from experiments.poster.published import solve_both, true_terms
from experiments.poster.setting import QUICK, scaled_benefit

STUDY = fw.datasets.simulate("poster", QUICK.rows)


@pytest.fixture(scope="module")
def paths():
    return solve_both(STUDY)


def terms(path):
    psi = np.asarray(path.psi(STUDY.X))[0]
    return true_terms(psi, scaled_benefit(STUDY), STUDY.harm, STUDY.max_harm)


def test_the_curves_have_the_posters_shapes(paths):
    for path in paths:
        assert (np.diff(np.diff(path.lagrangian[0]) / np.diff(path.lambdas)) < 0).all()
        assert (np.diff(path.risk[0]) > 0).all()
        assert (np.diff(path.constraint[0]) < 0).all()
        assert path.constraint[0, -1] == pytest.approx(-STUDY.max_harm, abs=0.03)


def test_the_true_terms_are_the_oracles_own_and_the_estimate_does_worse(paths):
    oracle = paths.oracle
    own = np.concatenate([oracle.lagrangian, oracle.risk, oracle.constraint])
    np.testing.assert_allclose(terms(oracle), own, atol=1e-4)
    assert (terms(paths.estimate)[0] > terms(oracle)[0]).all()


def test_a_quick_run_writes_every_figure(tmp_path):
    poster.main(tmp_path / "new", quick=True)
    names = ["comparison", "convergence", "correction", "lagrangian", "policies", "setting"]
    written = sorted((tmp_path / "new").iterdir())
    assert [path.name for path in written] == [f"poster_{name}.png" for name in names]
    for path in written:
        assert np.ptp(imread(path)[..., :3], axis=-1).max() > 0.5, f"{path.name} has no colour"
