"""Scores, bounds and the certificate: pure NumPy, in float64."""
