"""Images as cases, and model observers as readers. Lengths are in pixels."""
