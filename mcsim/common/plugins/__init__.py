"""Users' own code: finding it, sending it to workers, and noticing when it changes."""
