"""`course term`: joins grade folders into one total for each student."""
