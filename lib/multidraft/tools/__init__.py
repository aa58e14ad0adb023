"""Tools: what the product computes or does, rather than asks a model."""
