"""What `learn` returns: a pytree with the policy and its estimates."""

from enum import IntEnum
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from fwpolicy.frank_wolfe.inputs import Checks
from fwpolicy.frank_wolfe.scaling import from_origin
from fwpolicy.frank_wolfe.sharding import with_automatic_sharding
from fwpolicy.inference.measure import Estimate
from fwpolicy.policies.prices import CEILING
from fwpolicy.policies.rules.expansion import AtomExpansion
from fwpolicy.policies.rules.ramp import mixed_ramps
from fwpolicy.policies.rules.sharp import SharpRule
from fwpolicy.runtime.forks import needs_jax
from fwpolicy.traced.features import Ranks

for _record in (Estimate, AtomExpansion):
    jax.tree_util.register_dataclass(_record)


class Verdict(IntEnum):
    """Whether there is a certificate. Without one, the policy treats nobody."""

    CERTIFIED = 0
    INVALID_INPUT = 1
    WRONG_PROPENSITY = 2
    INVALID_PREDICTIONS = 3
    NO_OVERLAP = 4
    IMBALANCE = 5


class Rule(eqx.Module):
    """Soft or sharp. `scores` has two outputs: two ramps' scores, or the benefit and the burden."""

    soft: Bool[Array, ""]
    scores: AtomExpansion
    shares: Any
    cut: Any

    def chance(self, features: Any) -> Float[Array, " rows"]:
        sharp = SharpRule(self.scores, CEILING, self.cut).chances(features)
        return jnp.where(self.soft, mixed_ramps(self.scores(features), self.shares), sharp)[:, 0]


class Learned(eqx.Module):
    """A policy and its certificate. Under `vmap` or `lax.map`, every array gains a leading axis.

    Attributes:
        gain: the mean improvement in the outcome, in its own units.
        harm: the extra chance of the adverse event, over everyone, treated or not.
        share_treated: the policy's mean chance of treatment in the study.
        verdict: a value of `Verdict`.
    """

    gain: Estimate
    harm: Estimate
    share_treated: Float[Array, ""]
    verdict: Int[Array, ""]
    origin: Float[Array, "2 columns"]
    ranks: Ranks
    rule: Rule

    @property
    def certified(self) -> Bool[Array, ""]:
        return self.verdict == Verdict.CERTIFIED

    @needs_jax
    def predict_proba(self, X: Any) -> Float[Array, "rows 2"]:
        """Each row's chance of control and of treatment.

        A value that is not finite is an error. Where X is traced, its row gets control instead.
        """
        if self.verdict.ndim:
            raise ValueError(
                "This is a batch of policies. Use it under `jax.vmap`, or pick one with "
                "`jax.tree.map(lambda leaf: leaf[i], learned)`."
            )
        X, columns = Checks().matrix("X", X), self.origin.shape[1]
        if X.shape[1] != columns:
            raise ValueError(f"`X` has {X.shape[1]} columns, but the policy reads {columns}.")
        return with_automatic_sharding(_predict, self, from_origin(X, self.origin))


@jax.jit
def _predict(learned: Learned, X: Float[Array, "rows columns"]) -> Float[Array, "rows 2"]:
    with jax.default_matmul_precision("highest"):
        chance = learned.rule.chance(learned.ranks(X)).clip(0, 1)
    chance = jnp.where(learned.certified & jnp.isfinite(X).all(axis=1), chance, 0)
    return jnp.column_stack([1 - chance, chance])
