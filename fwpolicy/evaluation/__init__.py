"""Judge any given policy on a cohort."""

from fwpolicy.evaluation.hurt import ShareHurt, share_hurt
from fwpolicy.evaluation.value import Evaluation, evaluate

__all__ = ["Evaluation", "ShareHurt", "evaluate", "share_hurt"]
