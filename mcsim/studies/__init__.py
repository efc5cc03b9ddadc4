"""The analysis of a real study."""
