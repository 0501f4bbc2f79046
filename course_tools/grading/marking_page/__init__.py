"""`course mark`: a page on which several markers mark written answers and settle flags."""
