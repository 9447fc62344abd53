"""The junctions that changed together in a sample, grouped into one typed event."""
