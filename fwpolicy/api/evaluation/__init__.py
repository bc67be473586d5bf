"""Judge any given policy on a cohort."""

from fwpolicy.api.evaluation.hurt import ShareHurt, share_hurt
from fwpolicy.api.evaluation.value import Evaluation, evaluate

__all__ = ["Evaluation", "ShareHurt", "evaluate", "share_hurt"]
