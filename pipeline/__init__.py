"""The stages, one sub-package each, and the mathematics that they share."""
