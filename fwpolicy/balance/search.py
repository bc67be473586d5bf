"""Keep the blocks that predict a residual: the design's, a response's, or both a little."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import product

import numpy as np
from jaxtyping import Float
from scipy.special import ndtri

from fwpolicy.balance import blocks, shapes
from fwpolicy.balance.blocks import Block, Family, Residuals
from fwpolicy.balance.covariates import Sources, read_covariates
from fwpolicy.study.study import Study

MOST_COLUMNS, MOST_CELLS = 2_000, 500_000_000
_FREE, _AFFORDABLE = 10, 4  # rows of the smallest arm for each column
_CHEAP_CELLS = 20_000_000
_MAIN_LEVEL, _SHAPE_LEVEL = 0.1, 0.02
_CLEAR, _SUGGESTIVE = 3.0, 2.0
_ROUNDS, _EACH_ROUND = 8, 12

Scan = Callable[[Residuals], Iterable[Family]]


@dataclass(frozen=True)
class Targets:
    """The two kinds of residual whose product is the bias."""

    design: Float[np.ndarray, "rows design"]
    responses: Float[np.ndarray, "rows responses"]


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
        search.main_effects(partial(blocks.levels, [covariates.labels], sample), bare, None)
    search.main_effects(
        lambda r: [*lines(r), *blocks.levels(categories, sample, r)],
        bare,
        study.clusters,
        lambda r: [
            *blocks.each_line(covariates, r),
            *blocks.levels([p for p in partitions if p.ordered], sample, r, trends=False),
        ],
    )
    others = (blocks.slopes, shapes.waves, shapes.cycles, shapes.products, shapes.surfaces)

    def every_shape(residuals: Residuals) -> Iterator[Family]:
        yield from (*lines(residuals), *blocks.levels(partitions, sample, residuals))
        for families in (blocks.each_line, *others):
            yield from families(covariates, residuals)

    search.grow(every_shape, missed, study.clusters, _SHAPE_LEVEL)
    return search.basis


@dataclass(frozen=True)
class _Candidate:
    block: Block
    size: int
    design: float
    """The evidence that it predicts the design, as a z-score."""
    merit: float


class _Search:
    def __init__(self, study: Study, sample: np.ndarray, smallest_arm: float) -> None:
        self.study, self.sample, self.smallest_arm = study, sample, smallest_arm
        self.basis = Basis(np.ones((study.rows, 1), np.float32))
        self.most = min(MOST_COLUMNS, MOST_CELLS // study.rows, len(sample) * 2 // 3)

    def main_effects(
        self, scan: Scan, bare: Targets, clusters: np.ndarray | None, also: Scan = lambda r: []
    ) -> None:
        """Keep them untested while that costs little precision, and test the others leniently."""

        def needed(size: int) -> bool:
            """Shrinkage can hide about size/4n, which a large study need not mind."""
            return size * self.study.rows <= _CHEAP_CELLS or size**2 > self.study.rows

        for each in sorted(self._candidates(scan, bare, clusters, None), key=lambda c: c.size):
            if needed(each.size) and self._has_room(each, _FREE):
                self._keep(each)
        self.grow(lambda r: [*scan(r), *also(r)], bare, clusters, _MAIN_LEVEL, needed)

    def grow(
        self,
        scan: Scan,
        targets: Targets,
        clusters: np.ndarray | None,
        significance: float,
        needed: Callable[[int], bool] = lambda size: True,
    ) -> None:
        """In each round, keep the best blocks that share no column of X, and test again."""
        for _ in range(_ROUNDS):
            taken: set[int] = set()
            before = self.basis.columns.shape[1]
            found = self._candidates(scan, targets, clusters, significance)
            for each in sorted(found, key=lambda c: (c.design < _SUGGESTIVE, -c.merit)):
                wanted = each.design > _SUGGESTIVE or self._has_room(each, _AFFORDABLE)
                fresh = taken.isdisjoint(each.block.sources)
                if wanted and fresh and needed(each.size) and self._keep(each):
                    taken.update(each.block.sources)
            if self.basis.columns.shape[1] == before:
                return

    def _has_room(self, each: _Candidate, rows_each: int) -> bool:
        return (self.basis.columns.shape[1] + each.size) * rows_each <= self.smallest_arm

    def _keep(self, each: _Candidate) -> bool:
        basis, start = self.basis, self.basis.columns.shape[1]
        fits = start + each.size <= self.most
        if each.design > _CLEAR and not (fits and each.block.whole):
            basis.too_large.append(each.block.sources)
        if not fits:
            return False
        new, old = each.block.build(), basis.columns
        counted = (self.study.weights > 0)[:, None].astype(np.float32)
        new = new * counted
        new /= np.sqrt(np.mean(new**2, axis=0)).clip(1e-6)
        old = old if counted.all() else old * counted
        new -= old @ (old.T @ new / np.einsum("ij,ij->j", old, old)[:, None])
        new = new @ blocks.whitener(new)
        basis.columns = np.hstack([basis.columns, new])
        if each.design > _CLEAR and new.size:
            basis.confounders.append((each.block.sources, slice(start, start + new.shape[1])))
        return bool(new.size)

    def _candidates(
        self, scan: Scan, targets: Targets, clusters: np.ndarray | None, significance: float | None
    ) -> Iterator[_Candidate]:
        """The blocks that are significant at `significance` within their family, or all of them."""
        residuals, mixes, design = self._residuals(targets, clusters)
        for family in scan(residuals):
            sizes = family.sizes.clip(1)[:, None]
            squares = np.einsum("btm,tm->bm", family.products @ mixes, mixes).clip(0)
            # Wilson and Hilferty's normal approximation to the chi-square.
            z = (np.cbrt(squares / sizes) - 1 + 2 / (9 * sizes)) / np.sqrt(2 / (9 * sizes))
            merit = (squares - 2 * sizes).max(axis=1)
            best = np.argsort(-merit)
            if significance is not None:
                tests = (len(z) + family.searched) * z.shape[1]
                best = best[z[best].max(axis=1) > -ndtri(significance / tests)][:_EACH_ROUND]
            for i in best:
                yield _Candidate(family.block(i), sizes[i, 0], z[i, design].max(), merit[i])

    def _residuals(
        self, targets: Targets, clusters: np.ndarray | None
    ) -> tuple[Residuals, np.ndarray, np.ndarray]:
        """What the basis leaves of the targets, the mixes of them to test, and the design's mixes.

        The sum and the difference of two residuals show a block that moves each too little to be
        seen alone. With clusters, residuals are tested within them, and whole with the design
        effect allowed for.
        """
        sample, weights = self.sample, self.study.weights[self.sample, None]
        left = np.hstack([targets.design, targets.responses])[sample] * weights
        left = (left / np.abs(left).max(axis=0).clip(1e-300)).astype(np.float32)
        columns = self.basis.columns[sample]
        left -= columns @ np.linalg.solve(
            columns.T @ columns + 1e-3 * np.eye(columns.shape[1], dtype=np.float32),
            columns.T @ left,
        )
        left = _unit(left)
        count, designs = left.shape[1], targets.design.shape[1]
        correlation, axes = left.T @ left / len(left), np.eye(count)
        mixed = [
            (axes[d] + sign * axes[r]) / np.sqrt(max(2 + 2 * sign * correlation[d, r], 0.5))
            for d, r, sign in product(range(designs), range(designs, count), (1, -1))
        ]
        mixes = np.vstack([axes, *mixed]).T
        design = np.arange(mixes.shape[1]) < designs
        if clusters is None:
            return left, mixes, design
        cluster = np.unique(clusters[sample], return_inverse=True)[1]
        sizes = np.bincount(cluster).astype(np.float32)[:, None]
        sums = blocks.level_sums(cluster, len(sizes), left)
        within = _unit(left - (sums / sizes)[cluster])
        whole = left / np.sqrt(((sums**2).sum(axis=0) / len(left)).clip(1))
        return np.hstack([within, whole]), np.kron(np.eye(2), mixes), np.tile(design, 2)


def _unit(residuals: np.ndarray) -> np.ndarray:
    """Scaled to a mean square of 1, unless only rounding error is left."""
    size = np.sqrt(np.mean(residuals**2, axis=0))
    return residuals * (size > 1e-4) / size.clip(1e-4)
