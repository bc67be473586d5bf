"""Times to an event: the guarantee under censoring, a comparison with grf, and real trials."""
