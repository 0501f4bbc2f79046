"""Asking for a hint, a guide, a starter or a solution is no part of a student's work."""

import re

HELP = ("hint", "restore_starter", "show_guide", "show_solution")
_IMPORT = r"from course_kit import \w[\w, ]*|import course_kit(?![\w., ])"
_CALL = rf"(?:course_kit\.)?(?:{'|'.join(HELP)})\([^()\n]*\)"
_ASKING = re.compile(rf"^(?:(?:{_IMPORT}|{_CALL})[; ]*)+", re.MULTILINE)


def without_help(code: str) -> str:
    """The code without those calls, or imports from the kit. It is for reading, not for running."""
    return _ASKING.sub("", code)
