"""A basis from each kind of source."""
