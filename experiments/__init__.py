"""Studies of the library on simulated and real data. Run one as `python -m experiments.NAME`."""
