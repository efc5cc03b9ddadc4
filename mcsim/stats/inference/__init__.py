"""From an estimate and its variance to an interval, a test and its power."""
