"""Gather the diagnostics that the report draws."""

import numpy as np

from fwpolicy.diagnostics.comparability import count_effective_rows, count_overlap, measure_balance
from fwpolicy.diagnostics.draws import count_draws, is_alike
from fwpolicy.diagnostics.drivers import find_drivers, with_control
from fwpolicy.diagnostics.groups import arm_shares, by_level, by_range, profile
from fwpolicy.diagnostics.lacking import describe_lacking
from fwpolicy.diagnostics.models import calibration_table, share_explained
from fwpolicy.diagnostics.records import Diagnostics
from fwpolicy.diagnostics.sample import sample_rows
from fwpolicy.nuisance.cross_fit import Nuisances
from fwpolicy.nuisance.scoring import observe
from fwpolicy.policies.policy import Policy
from fwpolicy.study.encoding import Number
from fwpolicy.study.study import OUTCOME, Study

_PROFILES = 6


def diagnose(study: Study, nuisances: Nuisances, policy: Policy, seed: int) -> Diagnostics:
    rows = sample_rows(study, np.random.default_rng([seed, 2]))
    features, weights = study.features[rows], study.weights[rows]

    used = features[:, study.encoder.select(policy.columns)[1]]
    given = with_control(policy.rule.chances(used))
    drivers = {} if is_alike(given) else find_drivers(policy, used, given, weights)
    groupings = {}
    for name in list(drivers)[:_PROFILES]:
        i = study.encoder.names.index(name)
        column = study.encoder.columns[i]
        if isinstance(column, Number):
            groupings[name] = by_range(study.covariates[:, i], rows, column.dates)
        else:
            groupings[name] = by_level(column, features[:, study.encoder.sources == i])

    propensity = nuisances.propensity[OUTCOME]
    received = (study.arm[:, None] == np.arange(len(study.arms))) * study.weights[:, None]
    counted = study.responses[OUTCOME].observed[:, None] & (propensity > 0)
    loading = np.divide(received, propensity, np.zeros_like(received), where=counted)

    known = {name: rows[response.observed[rows]] for name, response in study.responses.items()}
    checks = {name: _held_out(study, nuisances, name, own) for name, own in known.items()}
    return Diagnostics(
        rows=len(rows),
        arm_shares=arm_shares(np.average(given, 0, weights), given),
        drivers=drivers,
        groups={name: profile(each, given, weights) for name, each in groupings.items()},
        draws=count_draws(given, weights, groupings),
        overlap=count_overlap(propensity[rows], study.arm[rows]),
        effective_rows=count_effective_rows(loading),
        balance=measure_balance(study.encoder, features, received[rows], loading[rows]),
        calibration={
            name: calibration_table(*check, study.responses[name].values[known[name]])
            for name, check in checks.items()
        },
        explained={name: share_explained(*check) for name, check in checks.items()},
        lacking=describe_lacking(
            study, np.min([*nuisances.propensity.values()], axis=0) == 0, rows
        ),
    )


def _held_out(
    study: Study, nuisances: Nuisances, name: str, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Predictions and values, or pseudo-values, in the user's units, with their weights."""
    response = study.responses[name]
    found = observe(study, nuisances, name, nuisances.held_out(name))
    both = np.stack([found.means[rows, study.arm[rows]], found.values[rows]])
    sign = -1 if name == OUTCOME and study.lower_is_better else 1
    predicted, seen = sign * (response.origin + response.unit * both)
    return predicted, seen, study.weights[rows]
