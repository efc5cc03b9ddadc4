"""Estimates from the scores of a study, real or simulated. The last axis runs over studies."""
