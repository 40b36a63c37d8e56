"""Benchmarks. `tests/bench/run` runs them; docs/figures.md has the results and the method."""
