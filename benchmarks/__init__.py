"""Benchmarks. `python -m benchmarks` times each call beside its peer; other modules measure accuracy."""
