"""Running a schedule: the driver, its workers, checkpoints and the output path."""
