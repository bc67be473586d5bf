from dataclasses import replace

import pytest

from fwpolicy.inference.measure import Estimate
from fwpolicy.report.headline import conclusion
from fwpolicy.report.wording import scaled
from fwpolicy.study.thresholds import percent
from tests.bedside import fitted


def gaining(*gain, **changes):
    result = fitted("sharp")
    return replace(result, estimates=result.estimates | {"gain": Estimate(*gain)}, **changes)


@pytest.mark.parametrize(
    ("gain", "opening"),
    [
        ((0.02, 0.01, 0.03), "The study supports a rule. Treat "),
        ((0.02, -0.01, 0.05), "The study does not show that this policy helps"),
        ((0.0, -0.01, 0.01), "The study does not support this policy"),
        ((-0.02, -0.05, 0.01), "The study does not support this policy"),
    ],
)
def test_only_a_gain_above_zero_is_recommended(gain, opening):
    assert str(gaining(*gain)).startswith(opening)
    assert "stays within the limit" in conclusion(gaining(*gain))
    uncertified = conclusion(gaining(*gain, caveat="Why."))
    assert "NOT CERTIFIED" in uncertified
    assert "study supports" not in uncertified


def test_rounding_error_is_zero_but_small_units_are_not():
    assert scaled(gaining(0.02, 0.01, 0.03), "gain", 9.65e-17) == "0"
    assert scaled(gaining(2e-16, 1e-16, 3e-16), "gain", 1.93e-16) == "1.93e-13"


def test_no_digit_is_finer_than_the_criterions_own_third():
    result = gaining(0.0082, 0.0047, 0.0117)
    shown = [scaled(result, "gain", value) for value in (0.00821, -0.0000742, 0.0439, 1.2345)]
    assert shown == ["8.2", "-0.07", "43.9", "1,234"]


def test_only_none_and_all_are_written_as_such():
    shown = [percent(share) for share in (-1e-17, 1e-4, 0.043, 0.5, 0.995, 0.9999, 1)]
    assert shown == ["0%", "under 0.1%", "4.3%", "50%", "99.5%", "over 99.9%", "100%"]
