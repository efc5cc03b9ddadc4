"""Sums of products: running moments, and covariances over cases."""
