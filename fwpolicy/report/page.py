"""The report, as a page of its own or as a notebook's view of a result."""

import base64
from collections.abc import Callable, Mapping
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from fwpolicy.policies.rules.tree import TreeRule
from fwpolicy.report import (
    confounding,
    groups,
    headline,
    people,
    planning,
    plots,
    summary,
    tables,
    wording,
)
from fwpolicy.report.export import export
from fwpolicy.report.records import ResultRecord
from fwpolicy.study.thresholds import percent


def render(result: ResultRecord, about: Mapping[str, str] | None = None) -> str:
    """One page that needs no other file. `about` adds lines on the study, such as its source."""
    return _fill("page.html", result, about or {})


def render_inline(result: ResultRecord) -> str:
    """A fragment whose styles apply to nothing outside it."""
    return _fill("report.html", result, {})


def _fill(template: str, result: ResultRecord, about: Mapping[str, str]) -> str:
    is_tree = isinstance(result.policy.rule, TreeRule)
    return (
        _templates()
        .get_template(template)
        .render(
            result=result,
            diagnostics=result.facts.diagnostics,
            about={**about, **tables.roles(result)},
            tree=str(result.policy) if is_tree else None,
            picture=lambda name: _embed(getattr(plots, name), result),
        )
    )


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("fwpolicy.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(headline=headline, summary=summary, wording=wording)
    environment.globals.update(people=people, planning=planning, tables=tables, percent=percent)
    environment.globals.update(confounding=confounding, groups=groups)
    return environment


def _embed(plot: Callable[[ResultRecord], Figure], result: ResultRecord) -> str:
    drawing = base64.b64encode(export(plot(result), "svg"))
    return f"data:image/svg+xml;base64,{drawing.decode()}"
