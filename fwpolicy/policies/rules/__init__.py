"""Each kind of rule as it is saved and applied, in NumPy alone."""
