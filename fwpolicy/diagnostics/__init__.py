"""Reduce a study and its fit to the totals that a result keeps."""
