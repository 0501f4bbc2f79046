"""Compares what an answer gave with its key. Nothing here runs a student's code."""
