"""The sampler, what is measured on its blocks, and how that work is shared out."""
