"""The store, and file formats in and out."""
