"""What is different where the kernel runs inside a web page, as in the site's browser edition."""

import sys
from pathlib import Path

from course_lib.errors import CourseError

IN_BROWSER = sys.platform == "emscripten"
_SAVED = Path("/drive")  # where JupyterLite shows the files that the browser has stored


def saved_files() -> Path:
    if not _SAVED.is_dir():
        raise CourseError(
            "Python cannot read your saved notebooks in this window. That happens in some private "
            "windows, and on a site whose address does not start with https. Run all the cells of "
            "a worksheet and read each check. Then choose Download this notebook, above it."
        )
    return _SAVED


def open_notebook() -> Path:
    """The notebook of this kernel's page. The site's `page.js` answers for this file."""
    return saved_files() / (_SAVED / ".running-notebook").read_text("utf-8")
