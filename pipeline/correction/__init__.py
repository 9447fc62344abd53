"""The stage for confounder correction and differential splicing."""
