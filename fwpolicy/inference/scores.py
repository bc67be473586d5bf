"""Doubly robust (AIPW) scores: what each row says about each criterion under each treated arm."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from jaxtyping import Bool, Float, Int

from fwpolicy.inference.balancing import Balance, solver
from fwpolicy.inference.caveats import Provenance
from fwpolicy.problem.criteria import Criterion
from fwpolicy.runtime.arrays import namespace, put, surely
from fwpolicy.study.confounding import Seen
from fwpolicy.study.response import Observations


@dataclass(frozen=True)
class Scores:
    """Scores for several criteria, with the noise that the models expect in them.

    `values[..., s]` has one side, or three where some row lacks support or a confounder may be
    hidden: the estimate (without support, the model's guess for the gain and the worst case for the
    rest), the smallest possible and the largest. `noise[..., d, :]` holds the variance and the
    absolute third moment that come from upward (d = 0) and downward (d = 1) jumps.
    """

    names: tuple[str, ...]
    values: Float[np.ndarray, "rows treated_arms criteria sides"]
    noise: Float[np.ndarray, "rows treated_arms criteria 2 2"]
    weights: Float[np.ndarray, " rows"]
    clusters: Int[np.ndarray, " rows"] | None
    fewest_clusters: Float[np.ndarray, " #criteria"] | float = np.inf
    """The effective number of clusters in the arm that has the fewest."""
    balances: tuple[Balance, ...] = ()
    provenance: Provenance = field(default_factory=Provenance)
    lower_noise: Float[np.ndarray, "rows treated_arms criteria 2 2"] | None = None
    """That of the smallest side, where it differs from the `noise` of the largest."""
    members: Bool[np.ndarray, "rows #criteria"] | None = None
    """The rows that each criterion is a mean over. By default, all."""
    tests: Int[np.ndarray, " criteria"] | int = 1
    """How many bounds share the chance of error that each one would have alone."""
    observations: Mapping[str, Observations] = field(default_factory=dict)


def make_scores(
    criteria: Mapping[str, Criterion],
    observations: Mapping[str, Observations],
    clusters: np.ndarray | None,
    solvers: Mapping[str, np.ndarray] = {},
    upper_only: bool = False,
) -> Scores:
    """`solvers` has those of the responses whose balance was solved before.

    With `upper_only` there is one side, the largest, which is all that an upper bound reads.
    """
    any_one = next(iter(observations.values()))
    xp, (rows, arms) = namespace(any_one.means), any_one.means.shape
    hidden = any(own.odds_ratio > 1 for own in criteria.values())
    exact = not hidden and all(surely(seen.propensity.all()) for seen in observations.values())
    values = xp.zeros((rows, arms - 1, len(criteria), 1 if exact or upper_only else 3))
    hidden &= not upper_only
    noises = [xp.zeros((rows, arms - 1, len(criteria), 2, 2)) for _ in range(1 + hidden)]
    views: dict[int, list[Seen]] = {}
    for q, (name, criterion) in enumerate(criteria.items()):
        sides = (0,) if exact else (1,) if upper_only else (criterion.cautious_side(name), -1, 1)
        own = xp.asarray(criterion.offset)[..., None]
        if criterion.response is not None:
            seen = observations[criterion.response]
            # Hidden confounding widens the bounds, and leaves the estimate as it is.
            moved = sides if upper_only else (0, *sides[1:])
            views[q] = [criterion.confounded(seen, side) for side in moved]
            each = [_score(criterion, *pair) for pair in zip(views[q], sides, strict=True)]
            own = own + xp.stack(each, axis=-1)
            noises = [
                put(noise, np.s_[:, :, q], expected_noise(criterion, view))
                for noise, view in zip(noises, reversed(views[q]), strict=False)
            ]
        values = put(values, np.s_[:, :, q], own)
    scores = Scores(
        tuple(criteria),
        values,
        noises[0],
        any_one.weights,
        clusters,
        np.inf if clusters is None else _fewest_clusters(any_one, clusters, any_one.weights),
        tuple(_balances(list(criteria.values()), observations, views, solvers)),
        lower_noise=noises[1] if hidden else None,
        observations=observations,
    )
    groups = [own.within for own in criteria.values()]
    if not any(groups):
        return scores
    members = np.column_stack([own.members if own else np.ones(rows, bool) for own in groups])
    tests = np.array([own.groups if own else 1 for own in groups])
    return replace(restrict(scores, members), tests=tests)


def rescore(scores: Scores, criteria: Mapping[str, Criterion], upper_only: bool = False) -> Scores:
    """Scores for other criteria, from the same rows and models."""
    solvers = {own.response: own.solver for own in scores.balances}
    found = make_scores(criteria, scores.observations, scores.clusters, solvers, upper_only)
    return replace(found, provenance=scores.provenance)


def restrict(scores: Scores, members: Bool[np.ndarray, "rows #criteria"]) -> Scores:
    """Each criterion as a mean over its own `members`. The weights still balance all the rows."""
    each = np.broadcast_to(members, (len(members), len(scores.names)))
    balances = tuple(
        replace(own, slopes=own.slopes * each[:, None, own.criteria, None])
        for own in scores.balances
    )
    fewest = scores.fewest_clusters
    if scores.clusters is not None:
        seen = next(iter(scores.observations.values()))
        weights = members.T * scores.weights
        fewest = np.array([_fewest_clusters(seen, scores.clusters, own) for own in weights])
    return replace(scores, members=members, balances=balances, fewest_clusters=fewest)


def _fewest_clusters(seen: Observations, clusters: np.ndarray, weights: np.ndarray) -> float:
    sizes = (np.bincount(clusters, weights * (seen.arm == a)) for a in range(seen.means.shape[1]))
    return min((size.sum() ** 2 / (size @ size) for size in sizes if size.any()), default=1.0)


def _balances(
    criteria: Sequence[Criterion],
    observations: Mapping[str, Observations],
    views: Mapping[int, Sequence[Seen]],
    solvers: Mapping[str, np.ndarray],
) -> Iterator[Balance]:
    """`views` has each criterion's response as each of its sides reads it."""
    solved: tuple[np.ndarray, np.ndarray] | None = None
    for name, seen in observations.items():
        reading = [q for q, criterion in enumerate(criteria) if criterion.response == name]
        if seen.basis is None or not reading:
            continue
        xp = namespace(seen.means)
        supported, carried = seen.propensity > 0, seen.carried
        if name in solvers:
            solved = carried, solvers[name]
        elif solved is None or not surely(xp.array_equal(solved[0], carried)):
            weights = carried * seen.weights[:, None]
            solved = carried, solver(seen.basis, weights, seen.weights.sum())
        residuals = seen.weighted_residuals.sum(axis=1)[:, None, None]
        if any(criteria[q].odds_ratio > 1 for q in reading):
            shifts = [[_weighted_shifts(view) for view in views[q]] for q in reading]
            residuals = residuals + np.array(shifts).transpose(2, 0, 1)
        yield Balance(
            response=name,
            basis=seen.basis,
            solver=solved[1],
            arm=seen.arm,
            shortfall=supported * seen.assigned - carried,
            residuals=residuals,
            variances=(carried * seen.noise()[0]).sum(axis=1),
            criteria=np.array(reading),
            slopes=xp.stack([_slopes(criteria[q], views[q][-1]) for q in reading], axis=2),
        )


def _slopes(criterion: Criterion, seen: Seen) -> Float[np.ndarray, "rows treated_arms 2"]:
    means = criterion.extreme(seen.means, seen.propensity > 0, seen.span, side=1)
    return namespace(means[0]).stack(criterion.linearise(*means)[1:], axis=-1)


def _weighted_shifts(view: Seen) -> Float[np.ndarray, " rows"]:
    """The weight that balancing moves stands for people who did not get the arm."""
    if isinstance(view, Observations):
        return np.zeros(len(view.arm))
    return (view.shift_residuals * view.seen.inverse_propensity).sum(axis=1)


def _score(criterion: Criterion, seen: Seen, side: int) -> np.ndarray:
    """The plug-in value plus its derivatives times the weighted residuals."""
    means = criterion.extreme(seen.means, seen.propensity > 0, seen.span, side)
    value, by_control, by_treated = criterion.linearise(*means)
    weighted = seen.weighted_residuals
    if criterion.form == "u":
        value = value - seen.error_products
    return value + by_control * weighted[:, :1] + by_treated * weighted[:, 1:]


def expected_noise(criterion: Criterion, seen: Seen) -> Float[np.ndarray, "rows treated_arms 2 2"]:
    slopes, (variance, skew) = _slopes(criterion, seen), seen.noise()
    xp = namespace(variance)
    noise = xp.zeros((*slopes.shape, 2))
    for slope, arms in ((slopes[..., 0], np.s_[:1]), (slopes[..., 1], np.s_[1:])):
        second, jump = slope**2 * variance[:, arms], slope * skew[:, arms]
        for direction, goes in enumerate((jump >= 0, jump < 0)):
            for moment, part in enumerate((goes * second, goes * second * abs(jump))):
                at = np.s_[:, :, direction, moment]
                noise = put(noise, at, noise[at] + part)
    return noise
