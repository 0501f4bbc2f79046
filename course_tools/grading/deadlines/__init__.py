"""Deadlines: when each attempt was handed in, what that costs, and which attempt is best."""
