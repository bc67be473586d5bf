"""Learn whom to treat when treatment can also harm, and certify the harm.

Names load on first use, so the pure core never pulls in pandas or scikit-learn, and the command
line starts without JAX.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fwpolicy import correction, datasets, plots
    from fwpolicy.adverse import fit
    from fwpolicy.correction import correct
    from fwpolicy.evaluation import evaluate, share_hurt
    from fwpolicy.frank_wolfe import solve
    from fwpolicy.inference.measure import Estimate
    from fwpolicy.no_harm import fit_no_harm
    from fwpolicy.policy import Policy, UnfamiliarValuesWarning
    from fwpolicy.result import Result
    from fwpolicy.storage import load

_HOMES = {
    "Estimate": "inference.measure",
    "Policy": "policy",
    "Result": "result",
    "UnfamiliarValuesWarning": "policy",
    "correct": "correction",
    "evaluate": "evaluation",
    "fit": "adverse",
    "fit_no_harm": "no_harm",
    "share_hurt": "evaluation",
    "load": "storage",
    "solve": "frank_wolfe",
}
_MODULES = ("correction", "datasets", "plots")
__all__ = [
    "Estimate",
    "Policy",
    "Result",
    "UnfamiliarValuesWarning",
    "correct",
    "correction",
    "datasets",
    "evaluate",
    "fit",
    "fit_no_harm",
    "load",
    "plots",
    "share_hurt",
    "solve",
]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"fwpolicy.{name}")
    if name in _HOMES:
        return getattr(import_module(f"fwpolicy.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'fwpolicy' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
