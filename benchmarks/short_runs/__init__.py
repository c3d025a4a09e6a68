"""Runs of 64 evaluations against Ax, HEBO and Optuna: see docs/benchmarks/short-runs.md."""
