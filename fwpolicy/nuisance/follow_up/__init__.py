"""The models of a censored response: who is censored when, its mean, and its pseudo-values."""
