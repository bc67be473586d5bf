"""Learn whom to treat when treatment can also harm, and certify the harm.

Names load on first use, so the pure core never pulls in pandas or scikit-learn, and the command
line starts without JAX.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fwpolicy.runtime import forks  # noqa: F401  It must be watching before the process forks.

if TYPE_CHECKING:
    from fwpolicy import correction, datasets, plots, steps
    from fwpolicy.api.evaluation import evaluate, share_hurt
    from fwpolicy.api.fit import fit
    from fwpolicy.api.no_harm import fit_no_harm
    from fwpolicy.api.result import Result, load
    from fwpolicy.correction import correct
    from fwpolicy.frank_wolfe import solve
    from fwpolicy.inference.measure import Estimate
    from fwpolicy.policies.policy import Policy, UnfamiliarValuesWarning
    from fwpolicy.study.times.endpoints import mean_time, risk
    from fwpolicy.traced.learn import learn
    from fwpolicy.traced.learned import Learned, Verdict

_HOMES = {
    "Estimate": "inference.measure",
    "Learned": "traced.learned",
    "Policy": "policies.policy",
    "Result": "api.result",
    "UnfamiliarValuesWarning": "policies.policy",
    "Verdict": "traced.learned",
    "correct": "correction",
    "evaluate": "api.evaluation",
    "fit": "api.fit",
    "fit_no_harm": "api.no_harm",
    "share_hurt": "api.evaluation",
    "learn": "traced.learn",
    "load": "api.result",
    "mean_time": "study.times.endpoints",
    "risk": "study.times.endpoints",
    "solve": "frank_wolfe",
}
__all__ = [
    "Estimate",
    "Learned",
    "Policy",
    "Result",
    "UnfamiliarValuesWarning",
    "Verdict",
    "correct",
    "correction",
    "datasets",
    "evaluate",
    "fit",
    "fit_no_harm",
    "learn",
    "load",
    "mean_time",
    "plots",
    "risk",
    "share_hurt",
    "solve",
    "steps",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'fwpolicy' has no attribute {name!r}")
    try:
        module = import_module(f"fwpolicy.{_HOMES.get(name, name)}")
    except AttributeError as error:  # Python would take it to mean that `name` does not exist.
        raise ImportError(
            f"fwpolicy.{name} could not be loaded, most likely because two installed packages do "
            f"not match: {error}"
        ) from error
    return getattr(module, name) if name in _HOMES else module


def __dir__() -> list[str]:
    return __all__
