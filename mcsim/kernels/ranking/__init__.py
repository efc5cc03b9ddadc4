"""Comparing the scores of absent and present cases."""
