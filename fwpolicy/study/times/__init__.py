"""Times to an event, with censoring and competing risks."""
