"""Local splicing variations: which connections compete, and their counts."""
