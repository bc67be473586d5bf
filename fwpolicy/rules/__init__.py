"""From cross-fitted predictions to treatment rules."""
