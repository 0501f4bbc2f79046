"""Set-up's decisions, with a stand-in for pip. `test_release.py` runs the real one."""

import ast
import os
import shutil
import subprocess
import sys
from importlib.metadata import files
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from course_tools import bootstrap
from course_tools.bootstrap import LONGEST_PATHS, ROOT, TORCH_CPU_INDEX, Installation

OFFLINE = "WARNING: Retrying after connection broken by 'NewConnectionError(...)'\n"
NO_VERSION = "ERROR: No matching distribution found for {}\n"


class FakePip:
    """Records each call, and answers with the first failure whose word is among its arguments."""

    def __init__(self):
        self.calls, self.failures = [], {}

    def __call__(self, label, *arguments):
        self.calls.append(arguments)
        for word, failure in self.failures.items():
            if any(word in argument for argument in arguments):
                if isinstance(failure, BaseException):
                    raise failure
                return failure
        return None


@pytest.fixture
def root(tmp_path):
    folder = tmp_path / "my course"
    (folder / "tests").mkdir(parents=True)
    (folder / ".venv").mkdir()
    for name in ("pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, folder)
    return folder


@pytest.fixture
def pip(monkeypatch):
    fake = FakePip()
    monkeypatch.setattr(Installation, "pip", fake)
    monkeypatch.setattr(bootstrap, "succeeds", lambda program, *_: program != "nvidia-smi")
    monkeypatch.setattr(bootstrap, "torch_exists_here", lambda: True)
    monkeypatch.setattr(bootstrap.sys, "platform", "linux")
    return fake


def add_package(root, name, version="1.0"):
    site = root / ".venv" / ("Lib" if os.name == "nt" else "lib/python3.11") / "site-packages"
    record = site / f"{name}-{version}.dist-info"
    record.mkdir(parents=True)
    (site / f"{name}.py").touch()
    (record / "INSTALLER").touch()
    (record / "RECORD").write_text(f"{name}.py,,\n__pycache__/{name}.pyc,,\n")
    return record


def pinned_torch(root):
    return Installation(root).constraints.split("\ntorch==")[1].split()[0]


def test_installs_cpu_torch_then_the_libraries_then_the_course_and_only_once(root, pip):
    assert Installation(root).ensure(tools=False)
    torch, libraries, course = pip.calls
    assert torch[-1] == f"torch=={pinned_torch(root)}+cpu" and "--index-url" not in torch
    assert "constraints.txt" in libraries and any("jupyterlab" in word for word in libraries)
    assert not any("pytest" in word for word in libraries)
    assert course[-2:] == ("--editable", ".")
    assert not Installation(root).ensure(tools=False)
    assert len(pip.calls) == 3


def test_test_tools_are_added_when_first_needed(root, pip):
    Installation(root).ensure(tools=False)
    assert Installation(root).ensure(tools=True)
    assert any("pytest" in word for word in pip.calls[-2])
    assert not Installation(root).ensure(tools=False)


@pytest.mark.parametrize("change", ["pins", "dependency", "moved", "uninstalled", "stamp", "ruff"])
def test_sets_up_again_only_after_a_change_that_matters(root, pip, change):
    record = add_package(root, "numpy")
    Installation(root).ensure(tools=False)
    edits = {
        "pins": ("constraints.txt", "numpy==", "numpy<="),
        "dependency": ("pyproject.toml", '"numpy>=', '"numpy>'),
        "stamp": (".venv/course-setup.json", "{", ""),
        "ruff": ("pyproject.toml", "line-length = 100", "line-length = 99"),
    }
    if change == "moved":
        root = root.rename(root.with_name("elsewhere"))
    elif change == "uninstalled":
        shutil.rmtree(record)
    else:
        name, old, new = edits[change]
        (root / name).write_text((root / name).read_text().replace(old, new))
    assert Installation(root).ensure(tools=False) == (change != "ruff")


def test_an_interrupted_set_up_is_finished_and_half_unpacked_packages_redone(root, pip):
    pip.failures = {"jupyterlab": KeyboardInterrupt()}
    with pytest.raises(KeyboardInterrupt):
        Installation(root).ensure(tools=False)
    add_package(root, "whole")
    (add_package(root, "unfinished") / "INSTALLER").unlink()
    (add_package(root, "unlisted") / "RECORD").unlink()
    (add_package(root, "gutted").parent / "gutted.py").unlink()
    pip.failures = {}
    assert Installation(root).ensure(tools=False)
    assert Installation(root).installed() == {"whole": "1.0"}


@pytest.mark.parametrize("why", ["gpu", "mac", "installed"])
def test_the_cpu_build_is_not_asked_for_where_it_is_not_wanted(root, pip, monkeypatch, why):
    if why == "gpu":
        monkeypatch.setattr(bootstrap, "has_nvidia_gpu", lambda: True)
    elif why == "mac":
        monkeypatch.setattr(bootstrap.sys, "platform", "darwin")
    else:
        add_package(root, "torch", f"{pinned_torch(root)}+cpu")
    Installation(root).ensure(tools=False)
    assert [word for call in pip.calls for word in call if "torch" in word] == ["torch>=2.9"]


def test_a_computer_without_torch_gets_the_rest(root, pip, monkeypatch, capsys):
    monkeypatch.setattr(bootstrap, "torch_exists_here", lambda: False)
    Installation(root).ensure(tools=False)
    assert not any("torch" in word for call in pip.calls for word in call)
    assert "lessons 00 to 05" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("failures", "asked", "falls_back"),
    [
        ({TORCH_CPU_INDEX: None, "+cpu": NO_VERSION}, 1, False),
        ({TORCH_CPU_INDEX: OFFLINE, "+cpu": NO_VERSION}, 1, True),
        ({"+cpu": NO_VERSION}, 2, False),  # a Python too new for the pin
    ],
)
def test_torch_comes_from_its_own_index_next(root, pip, capsys, failures, asked, falls_back):
    pip.failures = failures
    assert Installation(root).ensure(tools=False)
    assert sum(TORCH_CPU_INDEX in call for call in pip.calls) == asked
    assert ("trying the standard one" in capsys.readouterr().err) == falls_back


def test_pins_that_do_not_fit_give_way_to_the_bounds(root, pip):
    pip.failures = {"constraints.txt": NO_VERSION.format("numpy")}
    assert Installation(root).ensure(tools=False)
    assert pip.calls[2] == pip.calls[1][2:]


@pytest.mark.parametrize(
    ("failures", "words"),
    [
        ({"": OFFLINE + NO_VERSION.format("torch")}, "could not reach the network"),
        ({"jupyterlab": OFFLINE}, "could not reach the network"),
        ({"jupyterlab": "ERROR: [Errno 28] No space left on device"}, "disk is full"),
        ({"jupyterlab": OFFLINE + "CERTIFICATE_VERIFY_FAILED"}, "certificate"),
        ({"jupyterlab": NO_VERSION.format("torch>=2.9")}, "no PyTorch for Python"),
        ({"--editable": "noise\nERROR: Something odd.\nnoise"}, "failed: Something odd (see"),
    ],
)
def test_a_failure_is_one_sentence_and_is_not_taken_for_done(root, pip, failures, words):
    pip.failures = failures
    with pytest.raises(SystemExit) as stop:
        Installation(root).ensure(tools=False)
    assert words in stop.value.code and "\n" not in stop.value.code
    assert not Installation(root).is_current(tools=False)


def moved_to_length(root, length):
    """The course's folder, at a path of exactly so many characters."""
    place = root.parent
    while length - len(str(place)) > 200:
        place /= "d" * 100
    place.mkdir(parents=True, exist_ok=True)
    return root.rename(place / ("c" * (length - len(str(place)) - 1)))


@pytest.mark.skipif(sys.platform != "linux", reason="Linux's own limit stands in for Windows's")
@pytest.mark.parametrize(("has_torch", "longest", "room"), [(True, 167, 66), (False, 137, 97)])
def test_a_folder_too_deep_for_the_longest_file_is_refused_before_any_download(
    root, pip, monkeypatch, has_torch, longest, room
):
    monkeypatch.setattr(bootstrap, "torch_exists_here", lambda: has_torch)
    deepest = 4095 - len("/.venv/Lib/site-packages/") - longest
    root = moved_to_length(root, deepest + 1)
    before = sorted(root.iterdir())
    with pytest.raises(SystemExit, match=f"has {deepest + 1} characters.* room for {room}.* Move"):
        Installation(root).ensure(tools=False)
    assert pip.calls == [] and sorted(root.iterdir()) == before
    assert Installation(root.rename(str(root)[:-1])).ensure(tools=False)


@pytest.mark.parametrize("package", LONGEST_PATHS)
def test_the_longest_paths_are_those_of_the_installed_version(package):
    paths = [str(path).replace("+cpu", "") for path in files(package) if path.suffix != ".pyc"]
    paths = [path for path in paths if not path.startswith("..")]
    folder, file = LONGEST_PATHS[package]
    assert max(len(os.path.dirname(path)) for path in paths) <= folder
    assert max(map(len, paths)) <= file


@pytest.fixture
def handed(root, pip, monkeypatch):
    """Runs `course.py` with these arguments, and gives the command that it would become."""
    monkeypatch.chdir(root)

    def run(*arguments):
        commands = [[None]]
        monkeypatch.setattr(bootstrap, "hand_over", lambda command, _: commands.append(command))
        bootstrap.main(root, list(arguments))
        return commands[-1][1:]

    return run


def test_other_arguments_go_to_course(handed):
    assert handed() == ["-P", "-m", "course_tools", "start"]
    assert handed("--no-browser")[3:] == ["start", "--no-browser"]
    assert handed("grade", "a b.zip")[3:] == ["grade", "a b.zip"]
    assert handed("setup") == []


@pytest.mark.slow
def test_test_collects_the_four_folders_or_only_what_is_named(root, handed):
    for folder in ("tests", "notebooks", "exercises", "solutions", "workspace"):
        (root / folder).mkdir(exist_ok=True)
        (root / folder / f"test_{folder}.py").write_text("def test_it(): pass")

    def collected(*arguments):
        plugins = ["-p", "xdist.plugin", "-p", "nbval.plugin", "--disable-plugin-autoload"]
        command = [sys.executable, *handed("test", "--co", "-q", "-n0", *plugins, *arguments)]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        return {line.split("/")[0] for line in output.splitlines() if "::" in line}

    assert collected("--ignore", "solutions/test_solutions.py") == {
        "tests",
        "notebooks",
        "exercises",
    }
    assert collected("solutions") == {"solutions"}


def test_an_old_python_gets_one_sentence():
    tree = ast.parse((ROOT / "course.py").read_text(), feature_version=(3, 4))
    assert not any(isinstance(node, ast.FunctionDef | ast.JoinedStr) for node in ast.walk(tree))
    pretend = "import sys, runpy; sys.version_info = (3, 9, 1); "
    pretend += "runpy.run_path('course.py', run_name='__main__')"
    done = subprocess.run([sys.executable, "-c", pretend], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr == "The course needs Python 3.11 or newer, and this is Python 3.9.\n"


def test_help_needs_nothing_installed():
    command = [sys.executable, "-I", "-S", ROOT / "course.py", "--help"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "course.py setup" in output and "grade" in output


def test_conda_has_the_same_dependencies_and_every_one_is_pinned():
    installation = Installation(ROOT)
    project = installation.settings["project"]
    conda = Path(ROOT, "environment.yml").read_text()
    conda = conda.replace("pytorch-cpu", "torch").replace("matplotlib-base", "matplotlib")
    conda = conda.replace("python-tzdata", "tzdata")
    assert [name for name in project["dependencies"] if f"  - {name}\n" not in conda] == []
    lines = installation.constraints.lower().replace("_", "-").splitlines()
    pins = dict(line.split(";")[0].split("==") for line in lines if not line.startswith("#"))
    extras = project["optional-dependencies"]
    for wanted in map(Requirement, project["dependencies"] + extras["test"] + extras["site"]):
        assert pins[wanted.name.replace("_", "-")] in wanted.specifier, wanted
