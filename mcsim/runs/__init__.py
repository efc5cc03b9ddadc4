"""Simulated experiments: from a config to a stored result."""
