"""Methods: from a batch of studies and a contrast to an estimate and its interval."""
