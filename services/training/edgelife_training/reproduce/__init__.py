"""Measures every figure in docs/accuracy.md. `make reproduce` runs it."""
