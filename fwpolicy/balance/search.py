"""Keep the blocks that predict a residual: the design's, a response's, or both a little."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from jaxtyping import Float

from fwpolicy.balance import blocks, groups, products, shapes
from fwpolicy.balance.blocks import Family, Residuals
from fwpolicy.balance.covariates import Sources, read_covariates
from fwpolicy.balance.evidence import (
    Candidate,
    Targets,
    Unexplained,
    find_unexplained,
    robust_score,
    screen,
)
from fwpolicy.study.study import Study

MOST_COLUMNS, MOST_CELLS = 2_000, 500_000_000
_FREE, _AFFORDABLE = 10, 4  # rows of the smallest arm for each column
_CHEAP_CELLS = 20_000_000
_MAIN_LEVEL, _SHAPE_LEVEL = 0.1, 0.02
_SUGGESTIVE, _SLACK = 2.0, 0.5
_ROUNDS = 8
_SHAPES = (
    *(blocks.each_line, groups.slopes, groups.cells),
    *(shapes.waves, shapes.cycles, shapes.surfaces),
    *(products.pairs, products.triples, products.index),
)

Scan = Callable[[Residuals], Iterable[Family]]


@dataclass
class Basis:
    """Uncorrelated columns of mean square 1, the constant first."""

    columns: Float[np.ndarray, "rows columns"]
    confounders: list[tuple[Sources, slice]] = field(default_factory=list)
    """The blocks that clearly predict the design, and where their columns are."""
    too_large: list[Sources] = field(default_factory=list)
    """Those that do, and could not be built."""


def find_basis(
    study: Study, bare: Targets, missed: Targets, smallest_arm: float, labels: bool
) -> Basis:
    """Main effects first, then other shapes.

    A learner that has shrunk many small effects leaves less of them in its residuals than noise
    would. So main effects are tested on the `bare` variables, and the rest on what the learners
    `missed`. `labels` says whether the clusters' own labels are to be balanced.
    """
    covariates = read_covariates(study)
    sample, partitions = covariates.sample, covariates.partitions
    search = _Search(study, sample, smallest_arm)
    lines = blocks.all_lines(covariates)
    categories = [each for each in partitions if not each.ordered]
    if labels and covariates.labels:
        search.main_effects(partial(groups.levels, [covariates.labels], sample), bare, None)
    search.main_effects(
        lambda r: [*lines(r), *groups.levels(categories, sample, r)],
        bare,
        study.clusters,
        lambda r: [
            *blocks.each_line(covariates, r),
            *groups.all_levels(partitions, sample, r),
            *groups.levels([p for p in partitions if p.ordered], sample, r, trends=False),
        ],
    )

    def every_shape(residuals: Residuals) -> Iterator[Family]:
        yield from (*lines(residuals), *groups.levels(partitions, sample, residuals))
        for families in _SHAPES:
            yield from families(covariates, residuals)

    search.grow(every_shape, missed, study.clusters, _SHAPE_LEVEL)
    return search.basis


class _Search:
    def __init__(self, study: Study, sample: np.ndarray, smallest_arm: float) -> None:
        self.study, self.sample, self.smallest_arm = study, sample, smallest_arm
        self.basis = Basis(np.ones((study.rows, 1), np.float32))
        self.buildable = min(MOST_COLUMNS, MOST_CELLS // study.rows)
        self.most = min(self.buildable, len(sample) * 2 // 3)

    def main_effects(
        self, scan: Scan, bare: Targets, clusters: np.ndarray | None, also: Scan = lambda r: []
    ) -> None:
        """Keep them untested while that costs little precision, and test the others leniently."""

        def matters(width: int) -> bool:
            """Shrinkage can hide about width/4n, which a large study need not mind."""
            return width * self.study.rows <= _CHEAP_CELLS or width**2 > self.study.rows

        left, found = self._candidates(scan, bare, clusters, None)
        for each in sorted(found, key=lambda c: c.width):
            if matters(each.width) and self._has_room(each, _FREE):
                self._consider(each, left)
        self.grow(lambda r: [*scan(r), *also(r)], bare, clusters, _MAIN_LEVEL, matters)

    def grow(
        self,
        scan: Scan,
        targets: Targets,
        clusters: np.ndarray | None,
        significance: float,
        matters: Callable[[int], bool] = lambda width: True,
    ) -> None:
        """In each round, keep the best blocks that share no column of X, and screen again.

        One that cannot be kept whole waits until the others have explained what they can.
        """
        for rounds_left in reversed(range(_ROUNDS)):
            taken: set[int] = set()
            left, found = self._candidates(scan, targets, clusters, significance)
            for each in sorted(found, key=self._priority):
                last_chance = not rounds_left and self._unwieldy(each)
                due = last_chance or taken.isdisjoint(each.block.sources)
                if due and matters(each.width) and self._consider(each, left):
                    taken.update(each.block.sources)
            if not taken:
                return

    def _priority(self, each: Candidate) -> tuple[bool, bool, float]:
        return self._unwieldy(each), each.design < _SUGGESTIVE, -each.merit

    def _unwieldy(self, each: Candidate) -> bool:
        return not (each.block.whole and self._fits(each))

    def _candidates(
        self, scan: Scan, targets: Targets, clusters: np.ndarray | None, significance: float | None
    ) -> tuple[Unexplained, list[Candidate]]:
        weights = self.study.weights
        left = find_unexplained(targets, self.basis.columns, weights, self.sample, clusters)
        return left, [c for each in scan(left.residuals) for c in screen(each, left, significance)]

    def _has_room(self, each: Candidate, rows_each: int) -> bool:
        return (self.basis.columns.shape[1] + each.width) * rows_each <= self.smallest_arm

    def _wanted(self, each: Candidate) -> bool:
        """A block that may not confound must earn the variance that its columns add."""
        faint = each.aligned < _SUGGESTIVE and each.merit < 0
        return each.design > _SUGGESTIVE or self._has_room(each, _FREE if faint else _AFFORDABLE)

    def _fits(self, each: Candidate) -> bool:
        return self.basis.columns.shape[1] + each.width <= self.most

    def _consider(self, each: Candidate, left: Unexplained) -> bool:
        """Keep a block if what it adds to the basis bears out the screen."""
        basis, start = self.basis, self.basis.columns.shape[1]
        fits = self._fits(each)
        if not self._wanted(each) or not (fits or each.design > each.clear):
            return False
        if each.width > self.buildable:
            basis.too_large.append(each.block.sources)
            return False
        new = self._beyond_basis(each.block.build())
        tested = new[self.sample, : new.shape[1] - each.block.companions]
        best, design = (robust_score(tested, r, start) for r in (left.residuals @ each.mixes).T)
        each = replace(each, design=min(each.design, design))
        if best < each.needed - _SLACK or not self._wanted(each):
            return False
        confounds = each.design > each.clear
        if confounds and not (fits and each.block.whole):
            basis.too_large.append(each.block.sources)
        if not fits:
            return False
        new = new @ blocks.whitener(new)
        basis.columns = np.hstack([basis.columns, new])
        if confounds and new.size:
            basis.confounders.append((each.block.sources, slice(start, start + new.shape[1])))
        return bool(new.size)

    def _beyond_basis(self, new: np.ndarray) -> Float[np.ndarray, "rows columns"]:
        """Columns scaled to a mean square of 1, less their projection on the basis."""
        counted = (self.study.weights > 0)[:, None].astype(np.float32)
        new = new * counted
        new /= np.sqrt(np.mean(new**2, axis=0)).clip(1e-6)
        old = self.basis.columns if counted.all() else self.basis.columns * counted
        new -= old @ (old.T @ new / np.einsum("ij,ij->j", old, old)[:, None])
        return new
