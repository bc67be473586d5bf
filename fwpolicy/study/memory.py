"""Refuse a study that cannot fit in memory, before the work starts."""

import os
import sys
from pathlib import Path

_GIB = 2**30
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_POLICY_ROWS = 100_000  # about as many as a policy learns from


def check_memory(
    rows: int, columns: int, features: int, arms: int, responses: int, folds: int, learns: bool
) -> None:
    needed = needed_memory(rows, columns, features, arms, responses, folds, learns)
    allowed = allowed_memory()
    if needed > allowed:
        raise ValueError(
            f"This study needs about {needed / _GIB:,.1f} GiB of memory, and this process may use "
            f"{allowed / _GIB:,.1f} GiB. Cut the rows ({rows:,}) to a random sample, or the "
            f"features ({features:,}, with one for each level of a category). Fewer folds "
            f"({folds}), arms ({arms}) or adverse events ({responses - 1}) also save memory."
        )


def needed_memory(
    rows: int, columns: int, features: int, arms: int, responses: int, folds: int, learns: bool
) -> int:
    """The measured peak in bytes, beyond the input. `learns` is whether a policy is learned."""
    predictions = 16 * folds * arms * responses
    balancing = 8 * (features + columns)
    models = rows * (1000 + 24 * features + 8 * columns + predictions + balancing)
    # Each response is a criterion, and so is the share treated.
    contrasts = 56 * (arms - 1) * (responses + 1)
    policy = min(rows, _POLICY_ROWS) * folds * (14 * features + contrasts)
    return _GIB // 4 + models + policy * learns


def allowed_memory() -> float:
    """The machine's memory, or its container's limit if that is lower."""
    if sys.platform == "win32":
        return float("inf")
    limits = [path.read_text().strip() for path in map(Path, _CGROUP_LIMITS) if path.exists()]
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([installed, *(int(limit) for limit in limits if limit.isdigit())])
