"""The instructor's marks, and the totals that follow from them."""
