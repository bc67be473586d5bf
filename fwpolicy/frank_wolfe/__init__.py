"""Frank-Wolfe over the convex hull of the atoms tanh(xθ / 2). Pure JAX."""

from fwpolicy.frank_wolfe.link import link
from fwpolicy.frank_wolfe.padding import padded_size
from fwpolicy.frank_wolfe.rounds import Solution, minimise
from fwpolicy.frank_wolfe.settings import PROJECTION, Settings

__all__ = ["PROJECTION", "Settings", "Solution", "link", "minimise", "padded_size"]
