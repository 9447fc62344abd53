"""The one pass over an alignment file."""
