"""The mathematics. Nothing here draws a random number."""
