import numpy as np
import pytest
from matplotlib.image import imread

import fwpolicy as fw
from experiments import poster
from experiments.poster import grid
from experiments.poster.published import binding_price, chances_at, solve_both, true_terms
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


def test_the_policy_shown_at_the_binding_price_spends_the_limit(paths):
    chances = chances_at(paths.oracle, STUDY.X, binding_price(paths.oracle))
    assert np.mean(chances * STUDY.harm) == pytest.approx(STUDY.max_harm, abs=1e-3)


def test_the_grids_harm_falls_with_the_price_and_with_the_curvature():
    surface = grid.measure(QUICK)
    assert (np.diff(surface.harm, axis=1) < 0).all()
    assert surface.harm[1, 0] < surface.harm[0, 0]
    for rule, score in surface.chosen.values():
        at = surface.harm[:, QUICK.grid_lambdas.index(rule.lambdas[0])]
        assert at.min() - 1e-3 <= score.harm <= at.max() + 1e-3


def test_a_quick_run_writes_every_figure(tmp_path):
    poster.main(tmp_path / "new", quick=True)
    names = ["comparison", "convergence", "correction", "grid", "lagrangian", "policies", "setting"]
    written = sorted((tmp_path / "new").iterdir())
    assert [path.name for path in written] == [f"poster_{name}.png" for name in names]
    for path in written:
        assert np.ptp(imread(path)[..., :3], axis=-1).max() > 0.5, f"{path.name} has no colour"
