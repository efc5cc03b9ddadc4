"""Compiled kernels. They know only arrays, and their callers validate."""
