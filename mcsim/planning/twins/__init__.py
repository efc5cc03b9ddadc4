"""Normal models that stand in for a pilot."""
