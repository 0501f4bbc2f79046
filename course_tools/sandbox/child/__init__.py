"""The untrusted side. It runs a student's code, and never holds an expected output."""
