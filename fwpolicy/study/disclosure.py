"""Disclosure control: what leaves a study is nobody's own value, and no count under five."""

import numpy as np
from jaxtyping import Float

SMALLEST_GROUP = 5
RANK_STEPS = 256


def is_small(count: np.ndarray | float) -> np.ndarray:
    return np.asarray((count > 0) & (count < SMALLEST_GROUP))


def disclosed(count: float) -> int | None:
    """A count, or None for "fewer than five"."""
    return None if is_small(count) else round(count)


def rounded_shares(
    shares: Float[np.ndarray, " cells"], people: np.ndarray
) -> Float[np.ndarray, " cells"]:
    """Shares with each cell of 1 to 4 people rounded to 0 or 5.

    The largest cell takes up the difference, or subtraction would give the count away.
    """
    small = is_small(people)
    rounded = (people / SMALLEST_GROUP).round() * SMALLEST_GROUP
    shown = np.where(small, shares * rounded / np.maximum(people, 1), shares)
    shown[shares.argmax()] += shares.sum() - shown.sum()
    return shown if shown.min() >= 0 else np.full_like(shares, shares.mean())


def rounded_ranks(ranks: np.ndarray | float) -> np.ndarray:
    """Exact fractions would tell how many people had a value."""
    return np.asarray(np.round(np.multiply(ranks, RANK_STEPS)) / RANK_STEPS)


def quantile_knots(
    seen: Float[np.ndarray, " rows"], steps: int
) -> tuple[Float[np.ndarray, " knots"], Float[np.ndarray, " knots"]]:
    """Quantiles of sorted values, with ranks from 0 to 1. Fewer than five values give none.

    A value that five people share is its own knot, as are an indicator's 0 and 1. The people
    between two such values are cut into blocks of five to nine, and a block gives its mean. Too
    few for a block take the shared value beside them.
    """
    lag = SMALLEST_GROUP - 1
    indicator = ((seen == 0) | (seen == 1)).all()
    shared = np.unique(seen if indicator else seen[lag:][seen[lag:] == seen[:-lag]])
    if len(seen) < SMALLEST_GROUP:
        return np.zeros(0), np.zeros(0)
    first, after = (np.searchsorted(seen, shared, side) for side in ("left", "right"))
    at = np.linspace(0, len(seen) - 1, steps + 1).round().astype(int)
    run = np.searchsorted(first, at, "right")
    start, end = np.append(0, after)[run], np.append(first, len(seen))[run]
    blocked = (at >= start) & (end - start >= SMALLEST_GROUP)
    beside = (run[~blocked] - 1).clip(0)

    at, start, size = at[blocked], start[blocked], (end - start)[blocked]
    blocks = size // SMALLEST_GROUP
    block = (at - start) * blocks // size
    low, high = (start - (-each * size // blocks) for each in (block, block + 1))
    knots, kept = np.unique(
        np.append(shared[beside], _block_means(seen, low, high)), return_index=True
    )
    middles = np.append((first + after)[beside], low + high)[kept]
    ranks = rounded_ranks((middles - middles[0]) / max(middles[-1] - middles[0], 1))
    ranks, kept = np.unique(ranks, return_index=True)
    return knots[kept], ranks


def _block_means(seen: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Each mean is kept to the middle third of its gap: whole numbers often average to one."""
    members = low[:, None] + np.arange(2 * SMALLEST_GROUP)
    least, most = seen[low], seen[high - 1]
    above = (seen.take(members, mode="clip") - least[:, None]) / (high - low)[:, None]
    means = least + above.sum(axis=1, where=members < high[:, None])
    gap = np.searchsorted(seen, means + 1e-4 * (most - least), "right").clip(low + 1, high - 1)
    third = (seen[gap] - seen[gap - 1]) / 3
    return np.asarray(means.clip(seen[gap - 1] + third, seen[gap] - third))
