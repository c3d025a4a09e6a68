"""`auto` with several fidelities. docs/fidelities.md describes the method."""
