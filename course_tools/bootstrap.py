"""What `python course.py` does: sets up `.venv` if need be, then hands over to a command in it.

It runs before anything is installed, so it imports only the standard library.
"""

import csv
import errno
import hashlib
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
import tomllib
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent.parent
TORCH_CPU_INDEX = "https://download.pytorch.org/whl/cpu"
TESTED_FOLDERS = "tests notebooks exercises solutions"
MOST_TEST_WORKERS = 4
# The lengths of the longest folder and of the longest file that are installed, from site-packages.
LONGEST_PATHS = {"torch": (156, 167), "jupyterlab": (80, 137)}

NO_NETWORK = re.compile(
    r"connection broken by|NewConnectionError|NameResolutionError|ProxyError|ConnectTimeout"
    r"|Read timed out|Connection reset|Network is unreachable|incomplete-download"
    r"|connection-failed|Failed to connect to|Could not fetch URL"
)
PIP_STEP = re.compile(r"\b(?:Looking|Collecting|Downloading|Installing|Building|Retrying) .*")
NO_SUCH_VERSION = re.compile(r"No matching distribution|ResolutionImpossible")


class Installation:
    """The `.venv` of one copy of the course."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.folder = root / ".venv"
        self.python = self.folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
        self.stamp = self.folder / "course-setup.json"  # written last: no stamp, not finished
        self.log = self.folder / "course-setup.log"
        self.settings = tomllib.loads((root / "pyproject.toml").read_text("utf-8-sig"))
        self.constraints = (root / "constraints.txt").read_text("utf-8-sig")

    def ensure(self, tools: bool) -> bool:
        """Install whatever is missing, the test tools if asked. Says whether anything was."""
        if self.is_current(tools):
            return False
        require_short_path(self.root, "torch" if torch_exists_here() else "jupyterlab")
        say(f"Setting up the course in {self.folder}. The first time takes a few minutes.")
        self.stamp.unlink(missing_ok=True)
        self.make_environment()
        self.forget_damaged_packages()
        self.log.write_bytes(b"")
        project = self.settings["project"]
        wanted = project["dependencies"] + (project["optional-dependencies"]["test"] * tools)
        if not torch_exists_here():
            say("PyTorch is not made for this kind of computer; lessons 00 to 05 work without it.")
            wanted = [name for name in wanted if not re.match(r"torch\b", name)]
        elif sys.platform == "linux" and not has_nvidia_gpu():
            self.install_cpu_torch()
        self.install_packages(wanted)
        self.require(self.pip("the course", "--no-deps", "--editable", "."))
        done = {"inputs": self.inputs(), "tools": tools, "packages": sorted(self.installed())}
        self.stamp.write_text(json.dumps(done), "utf-8")
        say("Set-up is complete.")
        return True

    def inputs(self) -> str:
        """A digest of all that decides what is installed, the folder's own place included."""
        build = self.settings.get("tool", {}).get("hatch")
        decisive = [str(self.root), self.settings["project"], build, self.constraints]
        return hashlib.sha256(json.dumps(decisive).encode()).hexdigest()

    def is_current(self, tools: bool) -> bool:
        try:
            done = json.loads(self.stamp.read_text("utf-8"))
            return (
                done["inputs"] == self.inputs()
                and (done["tools"] or not tools)
                and set(done["packages"]) <= self.installed().keys()
                and succeeds(self.python, "-S", "-c", "")
            )
        except (OSError, ValueError, KeyError, TypeError):
            return False

    def package_records(self) -> list[Path]:
        site = "Lib/site-packages" if os.name == "nt" else "lib/python*/site-packages"
        return list(self.folder.glob(f"{site}/*.dist-info"))

    def installed(self) -> dict[str, str]:
        """Each installed package's version, by name."""
        parts = (record.stem.lower().partition("-") for record in self.package_records())
        return {name: version for name, _, version in parts}

    def make_environment(self) -> None:
        """Keep an environment that works; replace one whose Python or pip does not."""
        works = (
            "import sys, pip._internal.commands.install;"
            "assert sys.version_info >= (3, 11) and sys.prefix != sys.base_prefix"
        )
        if succeeds(self.python, "-c", works):
            return
        say("  Making a Python environment")
        base = getattr(sys, "_base_executable", sys.executable)  # we may be running from .venv
        made = subprocess.run(
            [base, "-m", "venv", "--clear", self.folder], capture_output=True, errors="replace"
        )
        if made.returncode:
            said = (made.stdout + made.stderr).strip()
            if "ensurepip is not" in said or "No module named" in said:
                sys.exit("This Python lacks its venv module; install the package python3-venv.")
            sys.exit(f"Python could not make {self.folder}: {last_line(said)}")

    def forget_damaged_packages(self) -> None:
        """Pip takes a half-unpacked package for installed; without its record, it is redone."""
        for record in self.package_records():
            if not is_whole(record) and not record.name.startswith("pip-"):
                shutil.rmtree(record)

    def install_cpu_torch(self) -> None:
        """On Linux plain `torch` brings 4 GB of CUDA libraries, useless without the GPU."""
        pin = re.search(r"^torch==([\w.]+)", self.constraints, re.MULTILINE)
        if not pin or self.installed().get("torch", "").partition("+")[0] == pin[1]:
            return
        tested = ["--no-deps", "--retries", "2", f"torch=={pin[1]}+cpu"]
        own_index = ["--index-url", TORCH_CPU_INDEX]
        usual = self.pip("PyTorch's CPU build", *tested)
        failure = usual and self.pip("it from PyTorch's own index", *own_index, *tested)
        if not usual or not failure:
            return
        if NO_NETWORK.search(failure):
            self.require(usual if NO_NETWORK.search(usual) else None)
        elif not self.pip("its newest version instead", *own_index, "--no-deps", "torch"):
            return  # this Python is newer than the tested torch
        say("  The CPU build is out of reach; trying the standard one, which is larger")

    def install_packages(self, wanted: list[str]) -> None:
        wheels = ["--only-binary", ":all:", *wanted]  # never wait on a compiler
        failure = self.pip("JupyterLab and the libraries", "-c", "constraints.txt", *wheels)
        if failure and NO_SUCH_VERSION.search(failure) and not NO_NETWORK.search(failure):
            failure = self.pip("other versions, as the tested ones do not fit here", *wheels)
        self.require(failure)

    def pip(self, label: str, *arguments: str) -> str | None:
        """Run `pip install`, showing its progress. Returns its output if it failed."""
        say(f"  Installing {label}")
        command = [str(self.python), "-u", "-m", "pip", "install", "--no-input"]
        command += ["--disable-pip-version-check", *arguments]
        # A package found through PYTHONPATH would pass for installed.
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        with self.log.open("ab") as log:
            start = log.tell()
            with subprocess.Popen(
                command, cwd=self.root, env=environment, stdout=log, stderr=log
            ) as process:
                show_progress(process, self.log)
        output = self.log.read_bytes()[start:].decode(errors="replace")
        return (output or "pip was stopped") if process.returncode else None

    def require(self, failure: str | None) -> None:
        """Stop, in one sentence, if pip failed."""
        if failure is None:
            return
        if "No space left" in failure:
            sys.exit("The disk is full; free about 2 GB and run this again.")
        if "CERTIFICATE_VERIFY_FAILED" in failure:
            sys.exit(f"Set-up could not verify the package server's certificate (see {self.log}).")
        if NO_NETWORK.search(failure):
            sys.exit("Set-up could not reach the network; connect and run this again.")
        if "No matching distribution found for torch" in failure:
            version = platform.python_version()
            sys.exit(f"Pip found no PyTorch for Python {version} here; try Python 3.11 to 3.14.")
        errors = [line for line in failure.splitlines() if line.startswith("ERROR: ")]
        cause = errors[-1].removeprefix("ERROR: ") if errors else last_line(failure)
        sys.exit(f"Set-up failed: {cause.rstrip('.')} (see {self.log}).")


def require_short_path(root: Path, package: str) -> None:
    """Stop before any download if the package's files will not fit, by making one that is as long.

    Unless long paths are on, Windows takes 247 characters for a folder and 259 for a file.
    """
    folder, file = (len("/.venv/Lib/site-packages/") + n for n in LONGEST_PATHS[package])
    with tempfile.TemporaryDirectory(prefix=".", dir=root) as scratch:
        deepest = Path(scratch, "x" * (len(str(root)) + folder - len(scratch) - 1))
        try:
            deepest.mkdir()
            (deepest / ("x" * (file - folder - 1))).touch()
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ENAMETOOLONG):  # Windows gives the first
                raise
            sys.exit(
                f"This folder's path is too long to install the course in: it has {len(str(root))} "
                f"characters, and Windows leaves room for {min(247 - folder, 259 - file)}. Nothing "
                "was downloaded. Move the whole folder to a shorter path, such as C:\\course, and "
                "run this again there. docs/installing.md has another way, for an administrator."
            )


def is_whole(record: Path) -> bool:
    """Whether a package's installer finished, and every file that it listed is there."""
    try:
        with (record / "RECORD").open(encoding="utf-8", newline="") as listing:
            files = [row[0] for row in csv.reader(listing) if row and not row[0].endswith(".pyc")]
    except (OSError, ValueError):
        return False
    files.append(f"{record.name}/INSTALLER")
    return all(os.path.lexists(os.path.join(record.parent, file)) for file in files)


def show_progress(process: subprocess.Popen[bytes], log: Path) -> None:
    """Until the process ends, show pip's latest step: in place, or now and then if piped."""
    live = sys.stderr.isatty()
    width = shutil.get_terminal_size().columns - 1
    started = time.monotonic()
    while True:
        try:
            process.wait(0.5 if live else 10)
            break
        except subprocess.TimeoutExpired:
            doing = ["", *PIP_STEP.findall(log.read_text("ascii", errors="ignore"))][-1]
            line = f"    {time.monotonic() - started:3.0f} s  {doing}"[:width]
            say(line.ljust(width) if live else line, end="\r" if live else "\n")
    if live:
        say(" " * width, end="\r")


def say(text: str, end: str = "\n") -> None:
    print(text, end=end, file=sys.stderr, flush=True)  # stdout is the command's, and may be JSON


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2].strip()


def succeeds(*command: str | Path) -> bool:
    try:
        return subprocess.run(command, capture_output=True, timeout=120).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False


def has_nvidia_gpu() -> bool:
    return succeeds("nvidia-smi", "--list-gpus")


def torch_exists_here() -> bool:
    """Torch has no wheel for Intel Macs or for Windows on Arm."""
    intel_mac = sys.platform == "darwin" and platform.machine() == "x86_64"
    return not intel_mac and sysconfig.get_platform() != "win-arm64"


def runs_in_own_environment(root: Path) -> bool:
    """Whether the user installed this very folder in this Python, as `environment.yml` does."""
    if Path(sys.prefix).resolve() == (root / ".venv").resolve():
        return False
    records = Path(sysconfig.get_path("purelib")).glob("transformer_course-*/direct_url.json")
    origins = (json.loads(record.read_text("utf-8")) for record in records)
    return any(origin["url"].rstrip("/") == root.as_uri() for origin in origins)


def pytest_arguments(root: Path, arguments: list[str]) -> list[str]:
    """Pytest reads `testpaths` only when no path is named, and of two `-n` takes the last."""
    if Path.cwd() != root:  # pytest will run in the root
        arguments = [
            os.path.abspath(argument) if os.path.exists(argument.partition("::")[0]) else argument
            for argument in arguments
        ]
    parallel = ["-n", "auto", "--dist", "loadscope"]  # a notebook's cells stay on one worker
    return ["-m", "pytest", "--nbval", "-o", f"testpaths={TESTED_FOLDERS}", *parallel, *arguments]


def hand_over(command: list[str], defaults: dict[str, str]) -> NoReturn:
    """Become the command, so that signals and its exit status need no go-between."""
    environment = defaults | dict(os.environ)
    environment["PATH"] = os.pathsep.join([os.path.dirname(command[0]), *os.get_exec_path()])
    if os.name != "nt":
        os.execve(command[0], command, environment)
    process = subprocess.Popen(command, env=environment)
    while True:
        try:
            sys.exit(process.wait())
        except KeyboardInterrupt:  # the command got it too, and decides
            continue


def main(root: Path, arguments: list[str]) -> None:
    if not arguments or (arguments[0].startswith("-") and arguments[0] not in ("-h", "--help")):
        arguments = ["start", *arguments]
    name, *rest = arguments
    if name == "test" and not (root / "tests").is_dir():
        sys.exit("This is a student copy, without the tests or the solutions that they need.")
    if name == "setup" and rest:
        sys.exit("`python course.py setup` takes no further arguments.")
    if name in ("-h", "--help"):
        print("python course.py          open the course in JupyterLab")
        print("python course.py test     run the tests; --quick runs only the fast ones")
        print("python course.py setup    only set up .venv")
        print("python course.py COMMAND  the same as:\n", flush=True)
        # The list of commands needs no library, so asking for help installs nothing.
        subprocess.run([sys.executable, "-m", "course_tools", "--help"], cwd=root)
        return

    python = sys.executable
    if name == "setup" or not runs_in_own_environment(root):
        installation = Installation(root)
        tools = name in ("test", "setup", "build", "new") and (root / "tests").is_dir()
        if name == "setup":
            installation.forget_damaged_packages()
        if not installation.ensure(tools) and name == "setup":
            say("The course is already set up.")
        python = str(installation.python)

    if name == "test":
        command = [python, *pytest_arguments(root, rest)]
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
        spare = "--quick" not in rest  # it works while the others wait for a kernel or a browser
        workers = str(min(cores + spare, MOST_TEST_WORKERS))
        os.chdir(root)
        hand_over(command, {"PYTEST_XDIST_AUTO_NUM_WORKERS": workers})
    elif name != "setup":
        command = [python, "-P", "-m", "course_tools", *arguments]
        hand_over(command, {"COURSE_WORKSPACE": str(root / "workspace")})


if __name__ == "__main__":
    try:
        main(ROOT, sys.argv[1:])
    except KeyboardInterrupt:
        say("\nSet-up was interrupted; run the same command to finish it.")
        sys.exit(130)
    except tomllib.TOMLDecodeError as error:
        sys.exit(f"pyproject.toml is damaged: {error}.")
    except OSError as error:
        sys.exit(f"Set-up failed: {error}.")
