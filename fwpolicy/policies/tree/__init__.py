"""A shallow decision tree that imitates the sharp rule."""
