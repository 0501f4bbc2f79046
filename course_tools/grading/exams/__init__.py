"""Exams in which each student has other numbers: writing the papers, and grading them."""
