"""Find covariates that say which cluster a row is in, as a site's name does with sites as clusters.

A model that leaves a cluster out has never seen its label. So it cannot adjust for that label, and
a policy that reads it is judged on other choices than those it will make.
"""

import numpy as np

from fwpolicy.study.encoding import Category
from fwpolicy.study.study import Study

_SAME_FOLD = 0.2  # the chance that another cluster is left out together with a given one
_MOST_UNSEEN = 0.05
_LEAST_MIXED = 0.1


def find_cluster_labels(study: Study) -> tuple[str, ...]:
    """The categories, or sets of indicators, with a level that is often new to such a model."""
    if study.clusters is None:
        return ()
    labels, indicators, by_indicators = [], [], 0.0
    sources = study.encoder.sources
    for source, column in enumerate(study.encoder.columns):
        features = np.flatnonzero(sources == source).tolist()
        if isinstance(column, Category):
            if sum(_unseen(study, feature) for feature in features) > _MOST_UNSEEN:
                labels.append(column.name)
        elif len(column.knots) == 2 and (share := _unseen(study, features[0])):
            indicators.append(column.name)
            by_indicators += share
    return tuple(labels + indicators * (by_indicators > _MOST_UNSEEN))


def mixes_arms(study: Study) -> bool:
    """Whether more than a few rows are in clusters that have several arms."""
    assert study.clusters is not None
    pairs = np.unique(study.clusters * len(study.arms) + study.arm)
    mixed = np.bincount(pairs // len(study.arms)) > 1
    return bool(mixed[study.clusters].mean() > _LEAST_MIXED)


def design_effect(study: Study, seen: np.ndarray) -> float:
    """How many rows count as one, where the rows of a cluster tend to share an arm."""
    if study.clusters is None:
        return 1.0
    centred = (seen == 0) - np.mean(seen == 0)
    return max((np.bincount(study.clusters, centred) ** 2).sum() / (centred @ centred), 1.0)


def _unseen(study: Study, feature: int) -> float:
    """The share of rows with an indicator's rarer value whose fold holds all others like them."""
    assert study.clusters is not None
    marked = study.features[:, feature] > 0.5
    rows = np.flatnonzero(marked if marked.mean() <= 0.5 else ~marked)
    clusters = len(np.unique(study.clusters[rows]))
    share = study.weights[rows].sum() / study.weights.sum()
    return float(share * _SAME_FOLD ** (clusters - 1)) if clusters <= 2 else 0.0
