"""The figures in docs/results.md. Each module prints its own."""
