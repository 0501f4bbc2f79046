"""Sends grades back to a learning management system."""
