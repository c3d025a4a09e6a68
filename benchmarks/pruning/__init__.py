"""Pruning, replayed on recorded histories of real solvers."""
