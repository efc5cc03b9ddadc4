"""Lumpy images, and the ideal observer's chain."""
