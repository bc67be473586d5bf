"""Time every public entry, beside its peers, in one run."""
