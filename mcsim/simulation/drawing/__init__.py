"""Samplers: what draws the readings of a block of studies."""
