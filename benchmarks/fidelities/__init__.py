"""The cost that cheap fidelities save. docs/benchmarks/fidelities.md has the method and the figures."""
