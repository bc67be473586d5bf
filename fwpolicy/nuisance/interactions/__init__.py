"""A stepwise search for steps, curves and their products, of any order."""
