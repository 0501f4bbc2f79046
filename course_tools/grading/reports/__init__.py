"""The pages that a grading run writes, and the figures on them."""
