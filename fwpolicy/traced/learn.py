"""`learn`: arrays in, and a certified policy out as a pytree."""

from functools import partial
from numbers import Real
from typing import Any

import jax
from jaxtyping import PRNGKeyArray

from fwpolicy.frank_wolfe.derivatives import without_derivative
from fwpolicy.frank_wolfe.sharding import with_automatic_sharding
from fwpolicy.runtime.compiling import compiled
from fwpolicy.traced.flow import choose_policy
from fwpolicy.traced.learned import Learned, Verdict
from fwpolicy.traced.learner import sparse_learner, sparse_propensity
from fwpolicy.traced.nuisances import Learner, PropensityLearner, fit_means, prepare
from fwpolicy.traced.reading import Data, read_data, read_limit

_ERRORS = {
    Verdict.WRONG_PROPENSITY: (
        "`propensity` expects other shares of the arms than people received, by more than chance "
        "can explain. Give each row's chance of treatment, or leave it out to have it estimated."
    ),
    Verdict.INVALID_PREDICTIONS: (
        "A learner returned NaN or infinity, or a propensity outside [0, 1]."
    ),
    Verdict.NO_OVERLAP: (
        "Almost no row could have received either arm. Leave out columns of `X` that record or "
        "follow from the treatment."
    ),
    Verdict.IMBALANCE: (
        "The arms cannot be balanced on the columns of `X`, so the bounds could be wrong. There "
        "are too many of them, or treatment follows a code with many values, a slope within each, "
        "or a short cycle. Use `fit`, which balances those, or pass known `propensity`."
    ),
}


def learn(
    key: PRNGKeyArray,
    X: Any,
    *,
    treatment: Any,
    outcome: Any,
    adverse: Any,
    max_harm: Any,
    confidence: float = 0.95,
    propensity: Any = None,
    weights: Any = None,
    learner: Learner = sparse_learner,
) -> Learned:
    """Learn the policy with the most gain whose harm is within `max_harm`, and certify that.

    This is `fit` for two arms and one limit, as a pure function that works under `jax.jit`,
    `jax.vmap` and `jax.lax.map`. A bad value is an error where it is concrete. Where it is traced,
    the policy treats nobody, `certified` is False and `verdict` says why.

    Args:
        key: Fixes the folds, and is split among the learners.
        X: (rows, columns) of finite numbers, known before treatment.
        treatment: 0 for control and 1 for treated.
        outcome: Binary or any real number. Larger is better.
        adverse: The adverse event, in [0, 1].
        max_harm: The most extra adverse events allowed, as a share of everyone (α).
        confidence: The level of the certificate and of every one-sided bound. It cannot be traced.
        propensity: The known chance of treatment, as a number or one for each row. Or its learner,
            a pure function `(key, X, treatment, weights)` that returns every row's chance.
        weights: Sampling weights. A row of weight 0 is padding.
        learner: A pure function `(key, X, treatment, response, weights)` that returns every row's
            mean under control and under treatment, (rows, 2). Learners get X as ranks in [0, 1],
            and must fit with the weights, which are 0 for the rows that are held out.
    """
    if not isinstance(confidence, Real) or not 0.5 < float(confidence) < 1:
        raise ValueError(
            f"`confidence` must be a Python number above 0.5 and below 1, not {confidence!r}."
        )
    if not hasattr(key, "dtype") or jax.numpy.issubdtype(key.dtype, jax.numpy.floating):
        raise TypeError("The first argument must be a key, such as `jax.random.key(0)`.")
    if not callable(learner):
        raise TypeError("`learner` must be a function. For a scikit-learn estimator, use `fit`.")
    modelled, known = (
        (propensity, None) if callable(propensity) else (sparse_propensity, propensity)
    )
    given = read_data(X, treatment, outcome, adverse, weights, known), read_limit(max_harm)
    data, limit = without_derivative(given, "`learn` has no derivative.")
    run = partial(_run, learner, modelled, float(confidence))
    # A GPU's default for products is too coarse for a certificate.
    with jax.default_matmul_precision("highest"):
        learned = with_automatic_sharding(run, key, data, limit)
    if not isinstance(learned.verdict, jax.core.Tracer) and not learned.certified:
        raise ValueError(_ERRORS[Verdict(int(learned.verdict))])
    return learned


def _run(
    learner: Learner,
    propensity: PropensityLearner,
    confidence: float,
    key: PRNGKeyArray,
    data: Data,
    limit: tuple[jax.Array, jax.Array],
) -> Learned:
    """Three programs, so that another learner needs only its own to be compiled."""
    first, second = jax.random.split(key)
    study = compiled(prepare)(first, data, propensity)
    means = compiled(fit_means)(second, study, learner)
    return compiled(choose_policy)(study, means, data.origin, *limit, confidence)
