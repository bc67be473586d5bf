"""What every path of policies has, whichever builder made it."""

from abc import abstractmethod
from typing import Any

import numpy as np
from jaxtyping import Float

from fwpolicy.inference.certificate import OrderedPolicies
from fwpolicy.inference.measure import Chances
from fwpolicy.policies.fold_contrasts import Contrasts
from fwpolicy.policies.policy import Policy, Rule
from fwpolicy.problem.problem import Problem
from fwpolicy.study.cluster_labels import find_cluster_labels
from fwpolicy.study.encoding import Encoder
from fwpolicy.study.fingerprint import fingerprints
from fwpolicy.study.study import Study

_NO_LABELS = (
    "With clusters, the certificate covers new clusters too, so the policy cannot read their "
    "labels. For a policy for these same sites, keep the site as a covariate and give no clusters."
)


class PolicyPath(OrderedPolicies):
    """Policies for a `study`, safest first. `encoder` makes the features that they read."""

    study: Study
    encoder: Encoder

    @property
    def contrasts(self) -> list[Contrasts]:
        """Those of each split into folds, if the path has kept them."""
        return []

    @abstractmethod
    def rule(self, position: float) -> Rule:
        """The policy at that position, as a function of the features."""

    def for_problem(self, problem: Problem) -> "PolicyPath":
        """The path for other values of the same limits. By default they do not shape it."""
        return self

    def disagreement(self, position: float) -> float | None:
        """How far a person's chances differ between two training folds' rules, on average."""
        return None

    def policy(self, position: float) -> Policy:
        """The policy at that position, to apply to new people."""
        learned_from = fingerprints(self.study, self.encoder)
        return Policy(self.study.arms, self.encoder, self.rule(position), learned_from)

    def held_out(self, position: float) -> tuple[Chances, Chances]:
        """That policy's chances and its optimism, at all of the study's rows."""
        chances, optimism = self.policies(np.array([position]))(np.arange(self.study.rows))
        return chances, np.zeros_like(chances) if optimism is None else optimism


def policy_features(
    study: Study, columns: Any
) -> tuple[Encoder, Float[np.ndarray, "rows features"]]:
    """The encoder of the columns that a policy may read, and the study's features through it."""
    encoder, allowed = study.encoder.select(read_policy_columns(columns, study))
    return encoder, study.features[:, allowed]


def read_policy_columns(columns: Any, study: Study) -> tuple[str, ...]:
    """The names of those columns. By default, all that do not label the clusters."""
    names, labels = study.given_columns, find_cluster_labels(study)
    if columns is None:
        if set(names) <= set(labels):
            raise ValueError(f"Every column of X labels the clusters. {_NO_LABELS}")
        return tuple(name for name in names if name not in labels)
    by_position: dict[Any, str] = dict(enumerate(names)) if study.encoder.positional else {}
    given = [columns] if isinstance(columns, str | int) else list(columns)
    wanted = tuple(by_position.get(column, str(column)) for column in given)
    if not wanted or set(wanted) - set(names):
        unknown = [name for name in wanted if name not in names]
        raise ValueError(f"policy_columns must name columns of X, unlike {unknown}.")
    if refused := [name for name in wanted if name in labels]:
        raise ValueError(f"policy_columns has {refused}, which label the clusters. {_NO_LABELS}")
    return wanted
