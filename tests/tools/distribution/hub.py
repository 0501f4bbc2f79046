"""A real JupyterHub on loopback, with the shipped configuration and no system accounts.

In place of accounts, everyone has one password and a home folder of their own.
"""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress

import psutil
import requests

from course_tools.bootstrap import ROOT

PATIENCE = 300  # seconds
WITHOUT_ACCOUNTS = """
load_subconfig("jupyterhub_config.py")
c.JupyterHub.authenticator_class = "dummy"
c.DummyAuthenticator.allow_all = False
c.DummyAuthenticator.password = {password!r}
c.JupyterHub.spawner_class = "simple"
c.SimpleLocalProcessSpawner.home_dir_template = {homes!r}
c.Spawner.environment.update(PYTHONPATH={packages!r})
c.Spawner.args = ["--allow-root", "--LabApp.expose_app_in_browser=True"]
c.JupyterHub.bind_url = "http://127.0.0.1:{0}"
c.JupyterHub.hub_bind_url = "http://127.0.0.1:{1}"
c.ConfigurableHTTPProxy.api_url = "http://127.0.0.1:{2}"
"""


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "ran out of time"
        time.sleep(0.2)


class Hub:
    def __init__(self, folder, port):
        self.folder, self.url = folder, f"http://127.0.0.1:{port}"
        self.packages = folder / "packages"
        self.password = secrets.token_hex(16)

    def home(self, name):
        return self.folder / "homes" / name

    def install(self, copy):
        """As an administrator does each week, but into a folder that only these servers read."""
        offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-compile"]
        command = [sys.executable, "-m", "pip", "install", "--quiet", *offline, "--upgrade"]
        subprocess.run([*command, "--target", self.packages, copy], check=True)


class Visitor(requests.Session):
    """One person's cookies, as in their browser."""

    def __init__(self, hub, name):
        super().__init__()
        self.hub, self.name, self.trust_env = hub, name, False

    def request(self, method, url, **options):
        """`url` starts at the hub's root. Jupyter wants its cookie `_xsrf` repeated."""
        tokens = [c.value for c in self.cookies if c.name == "_xsrf" and url.startswith(c.path)]
        options = {"headers": {"X-XSRFToken": "".join(tokens[:1])}, "timeout": PATIENCE} | options
        return super().request(method, self.hub.url + url, **options)

    def log_in(self):
        self.get("/hub/login")
        return self.post("/hub/login", data={"username": self.name, "password": self.hub.password})

    def server(self):
        return self.get("/hub/api/user").json()["servers"].get("")

    def arrive(self):
        """Log in, wait for the server that this starts, and return the page that it opens on."""
        self.log_in().raise_for_status()
        wait_for(lambda: not (self.server() or {}).get("pending"))
        assert self.server(), (self.hub.folder / "hub.log").read_text()
        return self.get(f"/user/{self.name}/")

    def leave(self):
        self.delete(f"/hub/api/users/{self.name}/server").raise_for_status()
        wait_for(lambda: self.server() is None)
        self.get("/hub/logout")
        self.cookies.clear()


@contextmanager
def jupyterhub(folder, students):
    with ExitStack() as stack:
        free = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(3)]
        ports = [each.getsockname()[1] for each in free]
    hub = Hub(folder, ports[0])
    shutil.copy(ROOT / "deploy" / "jupyterhub_config.py", folder)
    (folder / "students.txt").write_bytes("\r\n".join(students).encode("utf-8-sig"))
    homes, packages = str(hub.home("{username}")), str(hub.packages)
    values = {"password": hub.password, "homes": homes, "packages": packages}
    (folder / "test_config.py").write_text(WITHOUT_ACCOUNTS.format(*ports, **values))
    environment = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
    environment["NODE_PATH"] = "/usr/share/nodejs"  # Debian's modules, for any other build of node
    command = [sys.executable, "-m", "jupyterhub", "-f", "test_config.py"]
    with (folder / "hub.log").open("w") as log:
        process = psutil.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)

    def is_running():
        said = (folder / "hub.log").read_text()
        assert process.poll() is None, said
        return "JupyterHub is now running" in said

    try:
        wait_for(is_running)
        yield hub
    finally:
        with suppress(psutil.NoSuchProcess):
            for member in [process, *process.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        process.wait()
