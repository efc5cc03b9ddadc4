"""A few draws from a config, to look at: one study, sample images, or the terms of Eq. 82."""
