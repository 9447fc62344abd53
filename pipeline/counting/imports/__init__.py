"""Counts that other tools made, as parts like those of alignment files."""
