"""Estimate cost index and payload from a flight plan."""
