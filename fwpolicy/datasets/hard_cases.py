"""Studies that strain the bound on harm. Treatment helps everyone, so only the bound restrains."""

from fwpolicy.datasets.scenario import Floats, Scenario, by_arm
from fwpolicy.runtime.arrays import namespace


def _helps_everyone(x: Floats) -> Floats:
    return by_arm(0.2 + 0.2 * x[:, 1], 0.2 + 0.2 * x[:, 0])


HARD_CASES = {
    "few_events": Scenario(
        n=500,
        max_harm=0.005,
        propensity=lambda x: 0.5,
        outcome=_helps_everyone,
        adverse=lambda x: by_arm(0, 0.008),
    ),
    "small_arm": Scenario(
        n=1500,
        max_harm=0.1,
        propensity=lambda x: 0.06,
        outcome=_helps_everyone,
        adverse=lambda x: by_arm(0.1, 0.2),
    ),
    "never_treated": Scenario(
        n=3000,
        max_harm=0.08,
        propensity=lambda x: namespace(x).where(x[:, 0] > 0.7, 0, 0.5),
        outcome=_helps_everyone,
        adverse=lambda x: by_arm(0.1, namespace(x).where(x[:, 0] > 0.7, 0.5, 0.03)),
    ),
    # The four groups cost 0.025, 0.025, 0.075 and 0.075, so the limit falls inside the third.
    "two_binary": Scenario(
        n=2000,
        max_harm=0.1,
        covariates=lambda uniforms: uniforms.round(),
        dimensions=2,
        propensity=lambda x: 0.5,
        outcome=_helps_everyone,
        adverse=lambda x: by_arm(0.1, 0.1 + 0.2 * x[:, 1]),
    ),
}
