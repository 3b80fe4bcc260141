"""Use cases: import, fit, sample, score, estimate."""
