"""The default algorithm: Bayesian optimization with Gaussian processes and a trust region. See docs/auto.md."""

from optserver.core.search.auto.generation import Auto

__all__ = ["Auto"]
