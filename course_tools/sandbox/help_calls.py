"""Asking for a hint, a guide, a starter, a solution or a last check is no part of the work.

Nor is the cell that installs the course in Colab.
"""

import re

HELP = ("hand_in", "hint", "restore_starter", "show_guide", "show_solution")
_IMPORT = r"from course_kit import \w[\w, ]*|import course_kit(?![\w., ])"
_CALL = rf"(?:course_kit\.)?(?:{'|'.join(HELP)})\([^()\n]*\)"
_ASKING = re.compile(rf"^(?:(?:{_IMPORT}|{_CALL})[; ]*)+", re.MULTILINE)
# As `distribution/colab.py` writes it, and as IPython translates it.
COLAB_CELL = re.compile(
    r"""^if "google\.colab" in str\(get_ipython\(\)\):\n"""
    r" +(?:!|get_ipython\(\)\.system\(')pip install .*",
    re.MULTILINE,
)


def without_help(code: str) -> str:
    """The code without all that, or imports from the kit. It is for reading, not for running."""
    return _ASKING.sub("", COLAB_CELL.sub("", code))
