"""From nuisances to policies: the contrasts, and a builder of a path for each kind of rule."""
