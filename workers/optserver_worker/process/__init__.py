"""The one place where solvers are started and ended.

    worker ── supervisor ── runner ── a command and its descendants

The runner stays warm between evaluations, and calls Python solvers itself. The supervisor runs no user's code: it ends
everything below it as soon as the worker lets go of it, or dies. Both import little, since each slot has a pair.
"""
