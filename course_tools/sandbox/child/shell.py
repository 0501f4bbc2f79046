"""The second run: the same statements in a real IPython shell, with the real libraries."""

import sys
from collections.abc import Callable
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from msgspec import Struct

from course_tools.sandbox.child.imitation import is_harmless
from course_tools.sandbox.child.runner import Runner
from course_tools.sandbox.messages import Job
from course_tools.sandbox.outline import ParsedSheet, Placed


class _Shell(InteractiveShell):
    """A shell with no terminal and no screen."""

    system = InteractiveShell.system_raw

    def _ignore(self, *args: Any, **kwargs: Any) -> None:
        return None

    def init_history(self) -> None:
        self.config.HistoryManager.enabled = False  # it would start a database and a thread
        super().init_history()

    enable_gui = showtraceback = showsyntaxerror = init_virtualenv = _ignore


class ShellRunner(Runner):
    shell = _Shell.instance()  # made before confinement, which it would not start under

    def __init__(self, worksheet: ParsedSheet, job: Job, send: Callable[[Struct], None]) -> None:
        super().__init__(worksheet, job, send)
        sys.modules["__main__"], self.namespace = self.shell.user_module, self.shell.user_ns
        self.last_in_cell = {part.cell: part for part in self.outline.placed}

    def _can_run(self, part: Placed) -> bool:
        return f"reading {part.cell}" not in self.faults

    def _run(self, part: Placed) -> None:
        if is_harmless(part.statement):
            return
        is_last = self.last_in_cell[part.cell] is part  # only its value is shown, and kept as `_`
        self.shell.ast_node_interactivity = "last_expr" if is_last else "none"
        self.shell.run_cell(part.statement.source, store_history=is_last).raise_error()
