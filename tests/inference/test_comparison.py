import numpy as np
import pytest

from fwpolicy.inference.comparison import best_lottery, measure_advantage
from fwpolicy.inference.scores import Scores


def exact(effects):
    """Scores without noise, from (rows, treated arms, criteria)."""
    names = ("gain", "bleed", "stroke")[: effects.shape[2]]
    noise = np.zeros((*effects.shape, 2, 2))
    return Scores(names, effects[..., None], noise, np.ones(len(effects)), None)


def alike(*arms):
    return exact(np.tile(np.array(arms, dtype=float), (200, 1, 1)))


@pytest.mark.parametrize(
    ("arms", "expected"),
    [
        ([[1, 0.4, 0]], [0.25]),
        ([[1, -0.4, 0.05]], [1]),
        ([[-1, 0, 0]], [0]),
        ([[1, 0.4, 0], [1, 0, 0.2]], [0.25, 0.5]),
        ([[1, 0.4, -0.1], [3, 0.5, 1]], [1 / 9, 1 / 9]),
    ],
)
def test_the_best_lottery_solves_the_linear_program(arms, expected):
    found = best_lottery(alike(*arms), {"bleed": 0.1, "stroke": 0.1}, 0.95)
    assert found == pytest.approx(expected, abs=1e-6)


def test_a_harm_just_below_zero_does_not_shrink_the_lottery():
    effects = np.tile([1.0, 0.02, 0.2], (400, 1, 1))
    effects[:100, 0, 1] = -0.001

    def first_quarter(rows):
        return (rows < 100)[None, :, None] * 1.0, None

    found = measure_advantage(exact(effects), first_quarter, {"bleed": 0.1, "stroke": 0.1}, 0.95)
    assert found.at(0, "gain").estimate == pytest.approx(0.25 - 0.5)
