"""The stage for variant scoring."""
