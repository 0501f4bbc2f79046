"""Help for a student with no instructor: marking guides, starters and solutions."""
