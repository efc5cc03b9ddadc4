"""Real reader studies: reading them, analysing them, and sizing the next one."""
