"""The logistic policy of Li et al. (2023)."""
