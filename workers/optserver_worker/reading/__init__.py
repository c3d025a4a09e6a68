"""Outputs from what a solver prints and writes in its own format: text, tables and curves."""
