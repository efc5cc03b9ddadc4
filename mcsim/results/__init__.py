"""The result dataset, and what is read from it. None of this needs the sampler."""
