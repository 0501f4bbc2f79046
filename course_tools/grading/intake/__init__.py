"""Reads a download: who handed in which file, and which worksheet it holds."""
