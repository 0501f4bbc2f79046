"""Evidence of copying, for a person to judge. Nothing here changes a score or a status."""
