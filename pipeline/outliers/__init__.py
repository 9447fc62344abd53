"""Splicing outliers: FRASER's models and Splicery's own, as settings of one engine."""
