"""An experiment's result as text and as CSV."""
