"""What a user's estimator holds at any depth: steps, candidates, splitters and other models."""

import inspect
from collections.abc import Iterator, Mapping
from functools import partial
from numbers import Integral
from typing import Any


def parts(estimator: Any) -> Iterator[Any]:
    """The estimator and every object inside it, once each. In a clone, these are copies."""
    seen, waiting = {}, [estimator]
    while waiting:
        part = waiting.pop()
        if id(part) in seen or isinstance(part, type) or inspect.ismodule(part):
            continue
        seen[id(part)] = part
        if isinstance(part, Mapping):
            waiting += part.values()
        elif isinstance(part, list | tuple | set):
            waiting += part
        elif isinstance(part, partial):
            waiting += part.func, part.args, part.keywords
        elif inspect.ismethod(part):
            waiting.append(part.__self__)
        elif hasattr(part, "__dict__"):
            waiting += vars(part).values()
            yield part


def seed_parts(model: Any, seed: int) -> None:
    """Give a clone the seed wherever it has no whole number of its own."""
    for part in parts(model):
        estimator = _is_estimator(part)
        for name, value in (part.get_params(deep=False) if estimator else vars(part)).items():
            named = name.endswith("random_state") and not name.startswith("_")
            if named and not isinstance(value, Integral):
                if estimator:
                    part.set_params(**{name: seed})
                else:
                    setattr(part, name, seed)


def find_fitted(model: Any) -> str | None:
    """In words, the first thing in a clone that would not start afresh in each fold."""
    for part in parts(model):
        for each in _named_by(part) if inspect.isfunction(part) else [part]:
            if not _is_estimator(each):
                continue
            name, settings = type(each).__name__, each.get_params(deep=False)
            cv = settings.get("cv")
            if settings.get("prefit") is True or (isinstance(cv, str) and cv == "prefit"):
                return f"{name} is set to 'prefit', so it expects a model that is already fitted"
            if each is part and hasattr(each, "__sklearn_clone__") and _is_frozen(each):
                return f"{name} is frozen, so every fold would share one fitted model"
            if _signs_of_fit(each) and _signs_of_fit(each) - _signs_of_fit(type(each)(**settings)):
                return f"{name} is already fitted, and cloning does not reset it"
    return None


def _is_estimator(part: Any) -> bool:
    return hasattr(part, "get_params") and hasattr(part, "fit") and not isinstance(part, type)


def _is_frozen(estimator: Any) -> bool:
    return estimator.__sklearn_clone__() is estimator


def _signs_of_fit(estimator: Any) -> set[str]:
    """By scikit-learn's conventions. A stateless estimator shows some even when it is new."""
    signs = {name for name in vars(estimator) if name.endswith("_") and not name.startswith("__")}
    says_so = getattr(estimator, "__sklearn_is_fitted__", bool)()
    return signs | {"fitted"} if says_so else signs


def _named_by(function: Any) -> list[Any]:
    """What a function reads from outside itself, which no clone copies."""
    outside = inspect.getclosurevars(function)
    values = [*outside.nonlocals.values(), *outside.globals.values()]
    values += [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    return [part for value in values if _is_estimator(value) for part in parts(value)]
