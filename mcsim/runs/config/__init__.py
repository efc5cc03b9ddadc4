"""From YAML, .irm files or dictionaries to a validated Config."""
