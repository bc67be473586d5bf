"""Each kind of policy: its `rule`, which needs only NumPy, and the builder of its `path`."""
