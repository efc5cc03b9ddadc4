"""Running a plan: the driver, its workers, checkpoints and the output path."""
