"""Plumbing that every part may use: limits, validation, files and text."""
