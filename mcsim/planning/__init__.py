"""Planning the next study: calibration and sizing."""
