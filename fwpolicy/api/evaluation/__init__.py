"""Estimate what any given policy does on a cohort."""

from fwpolicy.api.evaluation.hurt import share_hurt
from fwpolicy.api.evaluation.value import evaluate

__all__ = ["evaluate", "share_hurt"]
