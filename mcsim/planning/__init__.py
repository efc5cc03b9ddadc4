"""Sizing the next study."""
