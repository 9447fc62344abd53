"""The columns of the result tables."""
