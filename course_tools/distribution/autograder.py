"""The autograder zip that Gradescope takes: two scripts, and a copy of the course to grade with."""

import io
import shlex
import stat
import zipfile

from course_kit.checking.data.keys import Sheet

CONTAINER_MB = 768  # the memory that Gradescope gives by default

_SETUP = """\
#!/usr/bin/env bash
# Gradescope runs this once, as root, when it builds the autograder's image.
set -euo pipefail
cd "$(dirname "$0")/course"

if python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
  python=python3
else  # Ubuntu 22.04 has Python 3.10
  export DEBIAN_FRONTEND=noninteractive UV_PYTHON_INSTALL_DIR=/opt/course-python
  apt-get update -qq
  apt-get install -y -qq python3-venv
  /usr/bin/python3 -m venv /opt/course-uv
  /opt/course-uv/bin/pip install --quiet uv
  /opt/course-uv/bin/uv python install 3.12
  python=$(/opt/course-uv/bin/uv python find --managed-python --no-project 3.12)
fi
"$python" course.py setup
"""

_RUN = """\
#!/usr/bin/env bash
# Grades submission/ and writes results/results.json.
set -euo pipefail
cd "$(dirname "$0")"
[ -d source ] || cd ..  # Gradescope runs a copy of this file, one folder above the original
root=$PWD
cd source/course

python=.venv/bin/python
[ -x "$python" ] || python=python3  # an image of your own, with the libraries installed
export COURSE_CONTAINER_MB={container_mb}
exec "$python" -m course_tools.grading.lms.gradescope "$root" {worksheets}
"""


def autograder_zip(course: dict[str, bytes], sheets: list[Sheet], container_mb: int) -> bytes:
    """The same files always give the same bytes."""
    names = shlex.join(sheet.name for sheet in sheets)
    scripts = {
        "setup.sh": _SETUP.encode(),
        "run_autograder": _RUN.format(worksheets=names, container_mb=container_mb).encode(),
    }
    files = scripts | {f"course/{name}": data for name, data in sorted(course.items())}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3  # Unix, or a zip made on Windows would lose the modes
            entry.external_attr = (stat.S_IFREG | (0o755 if name in scripts else 0o644)) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
