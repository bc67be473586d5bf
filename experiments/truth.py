"""Score policies against a scenario's true contrasts."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linprog
from scipy.stats import binom, norm, qmc

from experiments.scenarios import SCENARIOS
from fwpolicy.datasets import Simulation
from fwpolicy.datasets.scenario import Covariates, Floats, PerEvent

POPULATION_ROWS = 2**16
_ROUNDING = 1e-9


class Score(NamedTuple):
    """A policy's true gain and harm, its share of the best gain, and whether it breaks a limit.

    `harm` is a dict where there are several adverse events. `share` is NaN where no rule gains.
    """

    gain: float
    harm: PerEvent
    share: float
    breach: bool


class Excess(NamedTuple):
    """Where breaches are significantly too frequent: pooled, and by scenario. False if nowhere."""

    pooled: bool
    scenarios: list[str]

    def __bool__(self) -> bool:
        return self.pooled or bool(self.scenarios)


@cache
def population(name: str) -> Simulation:
    """Fresh rows at scrambled Sobol points, so that the first 2^k of them are evenly spread too."""
    scenario, rng = SCENARIOS[name], np.random.default_rng(0)
    sobol = qmc.Sobol(scenario.dimensions, bits=52, seed=rng)
    return scenario.from_uniforms(sobol.random(POPULATION_ROWS), rng)


def score(name: str, chance_of_treatment: ArrayLike | Callable[[Covariates], ArrayLike]) -> Score:
    """Score a policy, given as its chances on `population(name).X` or as a function of X.

    The chances are (rows,) for two arms, or (rows, arms) with control first, as `predict_proba`
    gives them. A slow policy may answer for only the first rows, best a power of two of them.
    """
    truth = population(name)
    if callable(chance_of_treatment):
        chance_of_treatment = chance_of_treatment(truth.X)
    chance = np.asarray(chance_of_treatment, dtype=np.float64)
    if chance.ndim == 1:
        chance = np.column_stack([1 - chance, chance])
    if chance.shape[1:] != (len(truth.arms),) or not np.all(abs(chance - 0.5) <= 0.5 + 1e-6):
        raise ValueError(f"chance_of_treatment must hold chances for the arms {truth.arms}.")

    effects, limits = _effects(truth)
    gain, *harms = (np.einsum("ia,iak->k", chance, effects[: len(chance)]) / len(chance)).tolist()
    several = isinstance(truth.harm, dict)
    return Score(
        gain=gain,
        harm=dict(zip(truth.harm, harms, strict=True)) if several else harms[0],
        share=_share(name, gain),
        breach=bool(np.any(harms > limits + _ROUNDING)),
    )


@cache
def best_gain(name: str) -> float:
    """The largest gain that any rule has within the scenario's limits."""
    return best_gain_within(*_effects(population(name)))


def best_gain_within(effects: Floats, limits: Floats) -> float:
    """The minimum over λ ≥ 0 of E[max over arms of (Δμ − λ·Δν)] + λ·α, by column generation.

    `effects` is (rows, arms, 1 + limits): each arm's benefit and then its harms, zero for control.
    Each round mixes the rules found so far, which prices the limits, and adds the best rule at
    those prices. The mixture's gain and the dual value enclose the answer.
    """
    rules = np.zeros((1, effects.shape[2]))
    while True:
        spending = np.vstack([rules[:, 1:].T, np.ones(len(rules))])
        mixture = linprog(-rules[:, 0], A_ub=spending, b_ub=[*limits, 1])
        prices = -mixture.ineqlin.marginals[:-1]
        arms = (effects @ [1, *-prices]).argmax(axis=1)
        rule = effects[np.arange(len(effects)), arms].mean(axis=0)
        dual = rule[0] + prices @ (limits - rule[1:])
        if dual + mixture.fun < 1e-6:
            return float(dual)
        rules = np.vstack([rules, rule])


def reference_limit(name: str, n: int | None = None, confidence: float = 0.95) -> float:
    """The share of the best gain left to a rule that knows the true ranking but pays the margin.

    Its true harm plus z efficient standard errors, in a study of `n` rows, equals the limit. Tied
    rows are taken one by one, as a deterministic rule would take them. For two arms and one limit.
    """
    truth = population(name)
    if len(truth.arms) > 2 or isinstance(truth.harm, dict):
        raise ValueError(f"The reference limit needs two arms and one limit, unlike {name!r}.")
    benefit, harm = truth.benefit, truth.harm
    chances = np.column_stack([1 - truth.propensity, truth.propensity])
    with np.errstate(divide="ignore"):  # Where an arm is never seen, no margin is wide enough.
        noise = (truth.adverse_means * (1 - truth.adverse_means) / chances).sum(axis=1)
    terms = np.column_stack([benefit, harm, harm**2 + noise]) / len(benefit)

    # As λ falls from infinity, a row changes arm when λ passes its benefit over its harm.
    safest = (harm < 0) | ((harm == 0) & (benefit > 0))
    changing = np.flatnonzero((benefit * harm > 0) | ((benefit == 0) & (harm < 0)))
    ratios = (benefit[changing] / harm[changing]).round(9)
    order = changing[np.argsort(-ratios, kind="stable")]
    steps = np.vstack([terms[safest].sum(axis=0), terms[order] * np.sign(harm[order, None])])
    gains, harms, squares = steps.cumsum(axis=0).T

    errors = np.sqrt(np.maximum(squares - harms**2, 0) / (n or SCENARIOS[name].n))
    certified = harms + norm.ppf(confidence) * errors <= truth.max_harm
    return _share(name, float(gains[certified].max(initial=0)))


def too_many_breaches(
    breaches: Mapping[str, ArrayLike], rate: float = 0.05, significance: float = 0.05
) -> Excess:
    """Test for more breaches than `rate`: pooled, and in each scenario with Holm's adjustment.

    `breaches` maps each scenario to one boolean a draw. The tests are exact and one-sided.
    """
    counts = np.array([np.count_nonzero(flags) for flags in breaches.values()])
    sizes = np.array([np.size(flags) for flags in breaches.values()])
    p_values = binom.sf(counts - 1, sizes, rate)
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    names = list(breaches)
    return Excess(
        pooled=bool(binom.sf(counts.sum() - 1, sizes.sum(), rate) <= significance),
        scenarios=[names[index] for index in order[adjusted <= significance]],
    )


def _effects(truth: Simulation) -> tuple[Floats, Floats]:
    """The arguments of `best_gain_within` for a population."""
    if isinstance(truth.adverse_means, dict):
        events = list(truth.adverse_means.values())
        limits = [truth.max_harm[event] for event in truth.adverse_means]
    else:
        events, limits = [truth.adverse_means], [truth.max_harm]
    means = np.stack([truth.outcome_means, *events], axis=-1)
    return means - means[:, :1], np.array(limits)


def _share(name: str, gain: float) -> float:
    return gain / best_gain(name) if best_gain(name) > _ROUNDING else np.nan
