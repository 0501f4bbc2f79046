"""Grading a class: who handed in what, marks, reports, and the way back to the LMS."""
