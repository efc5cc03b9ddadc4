"""The variances that a simulation should find."""
