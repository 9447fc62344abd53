"""The stage for genotypes and sample identity."""
