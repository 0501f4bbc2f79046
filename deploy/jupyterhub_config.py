"""JupyterHub for a class on one Linux machine. docs/jupyterhub.md says how to run it.

Each student logs in to a system account of their own, which is what keeps their files apart.
"""

import sys
from pathlib import Path

from course_kit.files import decode

c = get_config()  # noqa: F821

# Only the accounts that are now in students.txt, beside this file, may log in.
roster = Path(__file__).with_name("students.txt")
names = decode(roster.read_bytes(), roster)[0] if roster.is_file() else ""
if not names.strip():
    sys.exit(f"{roster} is missing or empty; write one account name on each line.")
c.Authenticator.allowed_users = {line.strip() for line in names.splitlines()} - {""}
c.Authenticator.allow_existing_users = False

# Makes or updates the student's workspace, then serves it. `Spawner.args` follow the `--`.
course = str(Path(sys.executable).with_name("course"))
c.Spawner.cmd = [course, "start", "~/transformers", "--hub", "--"]
c.Spawner.http_timeout = 180  # a whole class logs in within a minute
c.Spawner.environment = {"OMP_NUM_THREADS": "2"}  # or one training run takes every core

# Passwords pass through here, so put a web server with HTTPS in front.
c.JupyterHub.bind_url = "http://127.0.0.1:8000"
