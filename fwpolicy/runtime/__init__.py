"""Threads, forks and compiling."""
