"""Words and pictures for a result. Nothing is estimated here."""
