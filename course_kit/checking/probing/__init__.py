"""Runs an answer on a probe's cases. Nothing here knows what the outputs should be."""
