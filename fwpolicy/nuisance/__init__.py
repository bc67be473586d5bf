"""Cross-fitted models of treatment, outcome and adverse events. scikit-learn stops here."""
