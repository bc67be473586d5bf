"""The counterfactual no-harm criterion of Li et al. (2023): limit the share of people hurt."""

from fwpolicy.no_harm.fit import fit_no_harm

__all__ = ["fit_no_harm"]
