"""What the `course` command runs. No notebook imports it."""

import course_lib  # noqa: F401  (it makes this package's old names importable too)
