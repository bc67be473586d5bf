"""Give the arm with the largest benefit − λ × harm, if that is positive."""
