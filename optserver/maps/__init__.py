"""Diversity maps of runs and of anyone's data."""
