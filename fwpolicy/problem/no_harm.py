"""The reward to maximise and the bound on the share hurt, from the user's arguments."""

from dataclasses import replace
from numbers import Real
from typing import Any

from fwpolicy.inference.criteria import GAIN, HURT
from fwpolicy.problem.problem import Problem, read_cost, read_criteria, read_share
from fwpolicy.study.study import Study


def read_no_harm_problem(
    study: Study, *, max_harm: Any, bound: Any = "u", cost: Any = None, rho: Any = 1.0
) -> Problem:
    """The benefit is μ1 − cost − ρ·μ0, and the harm is u or w."""
    if bound is None:
        raise ValueError("bound must be 'u' or 'w', not None.")
    if isinstance(rho, bool) or not isinstance(rho, Real) or not 0 <= float(rho) <= 1:
        raise ValueError(f"rho must be a number from 0 to 1, not {rho!r}.")
    criteria = read_criteria(study, hurt_bound=bound)
    gain = criteria[GAIN]
    criteria[GAIN] = replace(
        gain,
        rho=float(rho),
        offset=0.0 if cost is None else -read_cost(cost, study) / gain.unit,
    )
    return Problem(criteria, {HURT: read_share(max_harm, "max_harm")})
