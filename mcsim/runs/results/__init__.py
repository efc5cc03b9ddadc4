"""The result dataset, and what is read from it."""
