"""`course count`."""

from course_tools.cli.count.command import main

__all__ = ["main"]
