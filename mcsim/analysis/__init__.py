"""Estimates, variances and tests for a batch of studies, whether real or simulated."""
