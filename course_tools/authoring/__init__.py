"""Builds notebooks and public checks from their sources, and scaffolds new ones."""
