"""Frank-Wolfe over the convex hull of a family of atoms, tanh(xθ / 2) by default. Pure JAX."""

from fwpolicy.frank_wolfe.diagnostics import Status
from fwpolicy.frank_wolfe.family import Family
from fwpolicy.frank_wolfe.link import link
from fwpolicy.frank_wolfe.padding import padded_size
from fwpolicy.frank_wolfe.path import solve
from fwpolicy.frank_wolfe.result import Path
from fwpolicy.frank_wolfe.rounds import Solution, minimise, project
from fwpolicy.frank_wolfe.settings import Settings

__all__ = [
    "Family",
    "Path",
    "Settings",
    "Solution",
    "Status",
    "link",
    "minimise",
    "padded_size",
    "project",
    "solve",
]
