"""Outlier events, joined to the variants that may cause them."""
