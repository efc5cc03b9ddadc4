"""The statistical core, which real, simulated and planned studies share."""
