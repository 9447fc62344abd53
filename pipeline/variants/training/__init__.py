"""Learning a model from labelled variants, and judging it."""
