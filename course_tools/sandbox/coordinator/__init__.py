"""The trusted side. It never runs a student's code, and validates all that a worker says."""
