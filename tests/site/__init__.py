"""The site that `course site` builds, in a real browser."""
