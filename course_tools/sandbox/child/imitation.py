"""Tells which answers may behave differently in a real kernel than among the stand-ins."""

import re
import sys

from course_tools.sandbox.help_calls import COLAB_CELL
from course_tools.sandbox.outline import Outline
from course_tools.sandbox.statements import Statement

# No answer can depend on these, and an installer would only wait for the network.
_HARMLESS = re.compile(
    r"get_ipython\(\)\.(?:run_line_magic\('(?:pip|conda|matplotlib|pinfo2?|timeit|whos?|config)'"
    r"|system\('\s*(?:\S+ -m )?(?:pip|conda|apt|uv|nvidia-smi))"
)
# These can define or change any name.
_FAR_REACHING = re.compile(
    r"get_ipython\(|import \*|\bawait\b|^(?:run|cd|store) [^=]", re.MULTILINE
)
_IMPORTED = re.compile(r"^\s*(?:from (\w+)|import ([\w., ]+))", re.MULTILINE)
_HISTORY = re.compile(r"_{1,3}|_i?\d+|In|Out")
_UNTOUCHED = {"numpy", "torch", "course_lib", "course_kit", *sys.stdlib_module_names}


def is_harmless(statement: Statement) -> bool:
    return bool(_HARMLESS.match(statement.source) or COLAB_CELL.fullmatch(statement.source))


class Imitation:
    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self.everywhere = False
        self.names: set[str] = set()  # those that are defined with something imitated
        for part in outline.placed:
            statement = part.statement
            if statement.source in outline.worksheet.demonstrations or is_harmless(statement):
                continue
            if _FAR_REACHING.search(statement.source):
                self.everywhere = True
            elif _imports_a_library(statement) or any(map(_HISTORY.fullmatch, statement.reads)):
                self.names |= statement.binds | statement.alters

    def may_affect(self, name: str) -> bool:
        return self.everywhere or bool(self.names and self.names & self.outline.behind([name]))


def _imports_a_library(statement: Statement) -> bool:
    """Any other library may itself use one of those that are emptied, as `tqdm.notebook` does."""
    return "import" in statement.source and any(
        re.split(r"\W", module.strip())[0] not in _UNTOUCHED
        for source, modules in _IMPORTED.findall(statement.source)
        for module in (source or modules).split(",")
    )
