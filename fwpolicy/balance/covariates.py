"""The covariates in the three forms that blocks are built from: lines, curves and partitions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from fwpolicy.balance.differences import find_differences, standardised
from fwpolicy.study.cluster_labels import find_cluster_labels
from fwpolicy.study.encoding import Category, Number
from fwpolicy.study.study import Study

Sources = tuple[int, ...]
"""The columns of X that something is a function of."""

_FEW_LEVELS = 8
_FAR = 4.0
_SKEWED = 0.97
_MOST_ROWS, _MOST_CELLS, _FEWEST_ROWS = 100_000, 10_000_000, 20_000


@dataclass(frozen=True)
class Curve:
    """A number with many values. A missing one sits at the mean."""

    sources: Sources
    values: Float[np.ndarray, " rows"]
    ranks: Float[np.ndarray, " rows"]
    dates: bool = False


@dataclass(frozen=True)
class Partition:
    """The rows by level. An `ordered` one is a number whose values repeat, and may be a code."""

    sources: Sources
    levels: Int[np.ndarray, " rows"]
    ordered: bool = False

    @cached_property
    def count(self) -> int:
        return int(self.levels.max()) + 1


@dataclass(frozen=True)
class Covariates:
    """Blocks are tested on the rows of `sample`, and built on all.

    `labels` is the partition by the columns that label the clusters, which appear nowhere else.
    """

    sample: Int[np.ndarray, " sample"]
    lines: Float[np.ndarray, "rows lines"]
    line_sources: list[Sources]
    curves: list[Curve]
    partitions: list[Partition]
    labels: Partition | None


def read_covariates(study: Study) -> Covariates:
    size = np.clip(_MOST_CELLS // study.covariates.shape[1], _FEWEST_ROWS, _MOST_ROWS)
    counted = np.flatnonzero(study.weights > 0)
    sample = np.sort(np.random.default_rng(0).permutation(counted)[:size])
    names, feature_sources = find_cluster_labels(study), study.encoder.sources
    labelling = tuple(i for i, name in enumerate(study.encoder.names) if name in names)
    lines: list[tuple[Sources, np.ndarray]] = []
    curves, partitions = [], []
    for i, column in enumerate(study.encoder.columns):
        if i in labelling:
            continue
        values, features = study.covariates[:, i], study.features[:, feature_sources == i].T
        distinct = len(np.unique(values[sample]))
        ordered = isinstance(column, Number)
        if 2 < distinct <= len(sample) * 0.75:
            partitions.append(Partition((i,), _levels(values), ordered))
        if isinstance(column, Category):
            lines += [((i,), each) for each in features if column.width <= _FEW_LEVELS]
            continue
        scaled = standardised(values, sample)
        lines += [((i,), each) for each in (scaled, *features[1:])]
        like_ranks = np.mean((scaled * standardised(features[0], sample))[sample])
        if distinct > 2 and like_ranks < _SKEWED:
            lines.append(((i,), features[0]))
        if distinct > _FEW_LEVELS:
            curves.append(Curve((i,), scaled, features[0], column.dates))
        if column.dates:
            partitions += [Partition((i,), levels, ordered) for levels in _calendar(values)]
    differences = _differences(curves, study.covariates, sample)
    lines += [(each.sources, each.values) for each in differences]
    matrix = np.empty((study.rows, len(lines)), np.float32, order="F")
    for j, (_, line) in enumerate(lines):
        # A far outlier that one arm lacks could be balanced only by extreme weights.
        tamed = line.clip(-_FAR, _FAR) if len(np.unique(line[sample[:200]])) > 2 else line
        matrix[:, j] = standardised(tamed, sample)
    labels = None
    if labelling:
        joint = pd.DataFrame(study.covariates[:, labelling])
        labels = Partition(labelling, joint.groupby(list(joint), dropna=False).ngroup().to_numpy())
    sources = [each for each, _ in lines]
    return Covariates(sample, matrix, sources, curves + differences, partitions, labels)


def ranked(values: np.ndarray, sample: np.ndarray) -> Float[np.ndarray, " rows"]:
    return np.searchsorted(np.sort(values[sample]), values) / len(sample)


def _differences(curves: list[Curve], raw: np.ndarray, sample: np.ndarray) -> list[Curve]:
    columns = [curve.sources[0] for curve in curves]
    values, dates = [curve.values for curve in curves], [curve.dates for curve in curves]
    found = find_differences([raw[:, i] for i in columns], values, np.array(dates), sample)
    return [Curve(tuple(columns[j] for j in of), left, ranked(left, sample)) for of, left in found]


def _levels(values: np.ndarray) -> Int[np.ndarray, " rows"]:
    return pd.factorize(values, sort=True, use_na_sentinel=False)[0]


def _calendar(seconds: np.ndarray) -> list[Int[np.ndarray, " rows"]]:
    """The hour, the weekday, the month of the year, the month and the year, where they vary."""
    months = np.nan_to_num(seconds).astype("datetime64[s]").astype("datetime64[M]").astype(int)
    parts = (seconds // 3600 % 24, seconds // 86_400 % 7, months % 12, months, months // 12)
    return [levels for levels in map(_levels, parts) if levels.max() > 1]
