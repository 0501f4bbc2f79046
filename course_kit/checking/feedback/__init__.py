"""Turns a verdict into sentences, and shows them as text or as a card."""
