"""The sampler, and what is measured on its blocks."""
