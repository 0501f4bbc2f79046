"""Sets the course up on first use, then runs it.

    python course.py            open the course in JupyterLab
    python course.py test       run the tests (--quick: only the fast ones)
    python course.py setup      only set up .venv
    python course.py COMMAND    run `course COMMAND`; --help lists them

Every Python, 2.7 included, can parse this file, so that an old one is told what is needed.
"""

import os
import runpy
import sys

if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        found = ".".join(str(part) for part in sys.version_info[:2])
        sys.exit("The course needs Python 3.11 or newer, and this is Python " + found + ".")
    here = os.path.dirname(os.path.realpath(__file__))
    runpy.run_path(os.path.join(here, "course_tools", "bootstrap.py"), run_name="__main__")
