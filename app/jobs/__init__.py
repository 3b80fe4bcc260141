"""Durable background work. The only importer of the job engine."""
