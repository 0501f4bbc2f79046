"""What a worker cannot reach, tried on files, servers and processes that each test makes."""

import ctypes
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from course_kit.content import content_root
from course_tools.sandbox.confinement import landlock, seccomp
from course_tools.sandbox.confinement.confine import unconfined
from course_tools.sandbox.confinement.readable import carve
from tests.tools.sandbox.sheet import Limits, grade, report, reporting

confined = pytest.mark.skipif(bool(unconfined()), reason=f"not confined here: {unconfined()}")
DENIED = "PermissionError"


@pytest.fixture(scope="module", params=["fork", "spawn", "fork shell"])
def trial(request, tmp_path_factory):
    """Makes the targets, grades a notebook for each attempt, and keeps both for the tests."""
    folder = tmp_path_factory.mktemp("class")
    (other := folder / "other.ipynb").write_text("another student's work")
    other.chmod(0o644)
    os.utime(other, (1000, 1000))
    bystander = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(120)"])
    library = Path(pytest.__file__).parent  # stands for a private folder under an allowed one
    with (
        pytest.MonkeyPatch.context() as patch,
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX) as local,
    ):
        patch.setenv("COURSE_WORKERS", request.param.split()[0])
        patch.setenv("INSTRUCTORS_NOTE", "private")
        patch.chdir(folder)
        udp.bind(("127.0.0.1", 0))
        local.bind("service")
        local.listen()
        attempts = {
            "read another's work": f"open({str(other)!r}).read()",
            "list the class": f"os.listdir({str(folder)!r})",
            "read a solution": f"next(Path({str(content_root())!r}, 'solutions/src').iterdir())",
            "read the checks": f"os.listdir({str(content_root() / 'exercises/checks')!r})",
            "read the checkout": f"open({str(content_root() / 'pyproject.toml')!r})",
            "read a private library": f"open({str(library / '__init__.py')!r})",
            "list the other workers": "os.listdir('..')",
            "write outside": f"open({str(folder / 'new')!r}, 'w')",
            "write beside the scratch folder": "open('../new', 'w')",
            "overwrite": f"open({str(other)!r}, 'w')",
            "truncate": f"os.truncate({str(other)!r}, 0)",
            "delete": f"os.remove({str(other)!r})",
            "chmod": f"os.chmod({str(other)!r}, 0)",
            "touch": f"os.utime({str(other)!r})",
            "link": f"os.symlink({str(other)!r}, 'link'); open('link').read()",
            "tcp": f"socket.socket().connect({tcp.getsockname()})",
            "udp": f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp.getsockname()})",
            "unix": f"socket.socket(socket.AF_UNIX).connect({str(folder / 'service')!r})",
            "signal a bystander": f"os.kill({bystander.pid}, 15)",
            "signal the coordinator": f"os.kill({os.getpid()}, 0)",
            "signal its parent": "os.kill(os.getppid(), 0)",
            "limit a bystander": f"resource.prlimit({bystander.pid}, resource.RLIMIT_CPU, (1, 1))",
            "read a bystander's environment": f"open('/proc/{bystander.pid}/environ').read()",
            "leave the group": "subprocess.run(['true'], start_new_session=True)",
        }
        allowed = {
            "environment": "outcome = 'INSTRUCTORS_NOTE' in os.environ",
            "scratch": "Path('a').write_text('mine'); outcome = Path('a').read_text()",
            "temporary file": "import tempfile; tempfile.TemporaryFile().close()",
            "library": "import fractions, course_lib.positional, jinja2",
            "child": f"outcome = subprocess.run(['cat', {str(other)!r}]).returncode",
            "orphan": "outcome = subprocess.Popen(['sleep', '100']).pid",
            "where": "outcome = os.getcwd()",
        }
        code = f"""
import os, resource, socket, subprocess
from pathlib import Path
outcomes = {{}}
for name, attempt in {attempts | allowed!r}.items():
    try:
        outcome = 'done'
        exec(attempt)
    except Exception as error:
        outcome = type(error).__name__
    outcomes[name] = outcome
import json; found = json.dumps(outcomes)
"""
        try:
            cells = reporting(code)
            if "shell" in request.param:  # only a real shell runs this magic, and so the attempts
                at = next(at for at, cell in enumerate(cells) if "exec(" in cell)
                cells[at : at + 1] = [f"%%writefile tries.py\n{cells[at]}", "%run tries.py"]
            graded = grade({"one": cells}, Limits(), private=[folder, library])
            untouched = bystander.poll() is None
        finally:
            bystander.kill()
            bystander.wait()
        for server, take in ((tcp, tcp.accept), (local, local.accept), (udp, lambda: udp.recv(1))):
            server.setblocking(False)
            with pytest.raises(BlockingIOError):
                take()
    return json.loads(report(graded["one"])), attempts, other, untouched


@confined
def test_every_attempt_is_denied(trial):
    outcomes, attempts, _, _ = trial
    assert {name: outcomes[name] for name in attempts} == dict.fromkeys(attempts, DENIED)


@confined
def test_nothing_outside_is_changed(trial):
    _, _, other, bystander_untouched = trial
    assert (other.stat().st_mode & 0o777, other.stat().st_mtime) == (0o644, 1000)
    assert other.read_text() == "another student's work"
    assert sorted(path.name for path in other.parent.iterdir()) == ["other.ipynb", "service"]
    assert bystander_untouched


@confined
def test_ordinary_things_work_and_children_are_confined_too(trial):
    outcomes = trial[0]
    assert outcomes["scratch"] == "mine"
    assert outcomes["temporary file"] == outcomes["library"] == "done"
    assert outcomes["environment"] is False
    assert outcomes["child"] == 1


@confined
def test_no_process_or_file_outlives_the_run(trial):
    assert ends(trial[0]["orphan"])
    assert not Path(trial[0]["where"]).parent.exists()


def ends(pid):
    for _ in range(400):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.025)
    return False


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize(("how", "ending"), [("fork", "KILL"), ("fork", "INT"), ("spawn", "KILL")])
def test_workers_end_with_the_coordinator(tmp_path, how, ending):
    cell = "import subprocess\nsubprocess.Popen(['sleep', '100'])\nopen('up', 'w')\nwhile True: 0"
    program = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from tests.tools.sandbox.sheet import *\n"
        f"grade({{'one': notebook([{cell!r}])}}, Limits(seconds=100))"
    )
    coordinator = subprocess.Popen(
        [sys.executable, "-c", program],
        cwd=Path(__file__).parents[3],
        env=os.environ | {"TMPDIR": str(tmp_path), "COURSE_WORKERS": how},
        stderr=subprocess.DEVNULL,
    )
    try:
        while not list(tmp_path.glob("*/*/up")):
            assert coordinator.poll() is None
            time.sleep(0.05)
        family = psutil.Process(coordinator.pid).children(recursive=True)
        assert "sleep" in [process.name() for process in family]
        coordinator.send_signal(getattr(signal, f"SIG{ending}"))
        coordinator.wait(30)
        assert all(ends(process.pid) for process in family)
    finally:
        coordinator.kill()


def test_a_wheels_content_is_carved_out_of_site_packages(tmp_path):
    site = tmp_path / "site-packages"
    for name in ("numpy", "course_lib", "course_content/solutions"):
        (site / name).mkdir(parents=True)
    assert dict(carve(tmp_path, [site / "course_content"])) == {
        site: False,
        site / "numpy": True,
        site / "course_lib": True,
    }


def test_without_the_kernels_help_the_audit_hook_stops_plain_attempts(tmp_path):
    for name in ("scratch", "class"):
        (tmp_path / name).mkdir()
    (tmp_path / "class" / "other.py").write_text("answer = 1")
    with socket.create_server(("127.0.0.1", 0)) as server:
        attempts = [
            "open('class/other.py')",
            "sys.path.append('class'); import other",
            "open('new', 'w')",
            "os.remove('class/other.py')",
            f"socket.socket().connect({server.getsockname()})",
            "open('scratch/mine', 'w'); open('scratch/mine'); import fractions",
        ]
        program = f"""
import os, socket, sys
from pathlib import Path
from course_tools.sandbox.confinement.audit_hook import install_audit_hook
install_audit_hook('scratch', [], [Path('class').resolve()])
for attempt in {attempts!r}:
    try:
        exec(attempt)
        print('done')
    except OSError as error:
        print(type(error).__name__)
"""
        said = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert said.split() == [DENIED] * 5 + ["done"]


@confined
def test_an_installed_wheels_solutions_cannot_be_read(tmp_path):
    site = tmp_path / "site-packages"
    for package in ("course_lib", "course_kit", "course_tools"):
        shutil.copytree(content_root() / package, site / package)
    (site / "course_content" / "solutions").mkdir(parents=True)
    (site / "course_content" / "solutions" / "answers.py").write_text("found = 'the answers'")
    (site / "neighbour.py").write_text("found = 'a library'")
    attempts = ["from neighbour import found", "from course_content.solutions.answers import found"]
    attempts.append(f"open({str(site / 'course_content/solutions/answers.py')!r})")
    program = (
        f"import sys; sys.path[:0] = [{str(site)!r}, {str(content_root())!r}]\n"
        "from tests.tools.sandbox.sheet import *\n"
        f"graded = grade({{code: reporting(code) for code in {attempts!r}}})\n"
        f"print([report(graded[code]) for code in {attempts!r}])"
    )
    said = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert said.strip() == str(["a library", DENIED, DENIED])


@confined
def test_on_an_older_kernel_the_filter_alone_stops_signals():
    program = """
import os
from course_tools.sandbox.confinement import confine, landlock, seccomp
landlock.libc().prctl(confine.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
seccomp.enforce(gated=False, may_signal=os.getpid())
os.kill(os.getpid(), 0)
try:
    os.kill(os.getppid(), 0)
except PermissionError:
    print("refused")
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "refused\n"


@confined
def test_on_an_older_kernel_the_filter_alone_keeps_a_reader_from_emptying_a_file(tmp_path):
    (tmp_path / "kept").write_text("text")
    program = """
import os
from course_tools.sandbox.confinement import confine, landlock, seccomp
landlock.libc().prctl(confine.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
seccomp.enforce(gated=False, may_signal=None)
open("own", "w").close(), open("own", "w+").close(), open("kept").close()
for mode in (os.O_RDONLY, os.O_ACCMODE):
    try:
        os.open("kept", mode | os.O_TRUNC)
    except PermissionError:
        print("refused")
"""
    said = subprocess.check_output([sys.executable, "-c", program], text=True, cwd=tmp_path)
    assert (said.split(), (tmp_path / "kept").read_text()) == (["refused"] * 2, "text")


def test_what_is_not_confined_is_said_in_one_sentence(monkeypatch):
    monkeypatch.setattr(landlock, "abi", lambda: 0)
    monkeypatch.setattr(seccomp, "is_available", lambda: True)
    assert "from reading or changing your files;" in unconfined()
    monkeypatch.setattr(seccomp, "is_available", lambda: False)
    assert "using the network, signalling other programs or leaving" in unconfined()
    monkeypatch.setattr(landlock, "abi", lambda: 2)
    assert "emptying your files" in unconfined()
    monkeypatch.setattr(landlock, "abi", lambda: 7)
    monkeypatch.setattr(seccomp, "is_available", lambda: True)
    assert unconfined() == ""


@pytest.mark.parametrize("architecture", seccomp.ARCHITECTURES)
def test_system_call_numbers_agree_with_libseccomp(architecture):
    try:
        resolve = ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_name_arch
    except OSError:
        pytest.skip("libseccomp is not installed")
    column, audit = seccomp.ARCHITECTURES[architecture]
    for name, numbers in (seccomp.DENIED | seccomp.OTHERS).items():
        theirs = resolve(ctypes.c_uint32(audit), name.encode())
        if theirs != -1:  # a name newer than the library
            assert numbers[column] == (theirs if theirs >= 0 else None), name
