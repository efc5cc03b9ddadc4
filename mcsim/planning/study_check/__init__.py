"""Whether a real study's intervals and tests hold, by simulating that very study."""
