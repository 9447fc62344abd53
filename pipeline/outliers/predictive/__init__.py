"""Splicery's own test: a robust fit of each row, and predictive p-values for its extreme cells."""
