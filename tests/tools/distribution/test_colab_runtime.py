"""A released notebook's own cell installs the course among Colab's versions, and the rest runs.

Colab's `google.colab` is not published, so a shell of that name stands in for it. Git is told that
the repository's address is a local folder, and torch is borrowed from this environment.
"""

import json
import os
import subprocess
import sys
import tomllib
import venv
from importlib.metadata import distribution, distributions
from pathlib import Path

import nbformat
import pytest
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from course_tools.bootstrap import NO_NETWORK, ROOT
from course_tools.cli.release import release
from course_tools.distribution.colab import CELL_ID
from tests.notebooks.hub import skip_except_in_ci
from tests.tools.distribution.test_colab import ADDRESS, WORKSHEET, answered, read
from tests.tools.grading.classroom import GLOBAL_MAXIMUM, SHEET, grade, lay_out

LINES = Path(__file__).with_name("colab.txt").read_text("utf-8").splitlines()
PINS = (line.split("==") for line in LINES if not line.startswith("#"))
COLAB = {canonicalize_name(name): version for name, version in PINS}
REPLACED = {"chardet"}  # Colab's version misreads short texts
LIVE = "application/vnd.jupyter.widget-view+json"

KERNEL = """
from ipykernel import ipkernel, zmqshell
from traitlets import Type
import requests  # and with it the chardet that is about to be replaced

class Shell(zmqshell.ZMQInteractiveShell): ...

class Kernel(ipkernel.IPythonKernel):
    shell_class = Type(Shell)
"""
OLD_ENCODING = """
from course_kit.files import decode
try:
    print(decode("Muñoz wrote this café's menu.".encode("cp1252"), "menu.txt")[0])
except Exception as error:
    print(type(error).__name__, error)
"""
CONTROLS = """
import warnings
from course_kit.drawing import Explorer, controls
from course_kit.drawing.notes import note

with warnings.catch_warnings(action="error"):  # traitlets only warns of an unknown argument
    each = {
        "a": controls.slider("a", 0, 9, 1),
        "b": controls.steps("b", [1, 2, 4], 2),
        "c": controls.size("c", [8, 16], 8),
        "d": controls.choice("d", [None, "x"]),
        "e": controls.toggle("e"),
        "f": controls.text_box("f", "one"),
    }
    explorer = Explorer("all", ["try"], each, lambda **values: note(str([*values.values()])))
for name, state in zip("abdef", [{"value": 7}, {"index": 2}, {"index": 1}, {"value": True}, {}]):
    each[name].set_state(state)  # as the browser reports it
each["c"].text.set_state({"value": "1,000"})
print(explorer.picture.alt)
"""
OTHER_WIDGETS = """
from course_kit import practice
from course_kit.drawing.progress import progress_bar

with progress_bar(2) as bar:  # in every lesson that trains
    bar.update(2)
practice("counting")
"""


def test_no_bound_passes_the_version_in_colab():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    bounds = {canonicalize_name(r.name): r for r in map(Requirement, project["dependencies"])}
    unmet = {name for name in COLAB.keys() & bounds if COLAB[name] not in bounds[name].specifier}
    assert unmet == REPLACED


class Runtime:
    """An environment with Colab's versions, and a published copy of the course."""

    def __init__(self, folder):
        self.folder, self.copy = folder, folder / "week" / "student"
        self.programs = folder / "environment" / "bin"
        venv.create(self.programs.parent, symlinks=True, with_pip=True)
        (self.site,) = self.programs.parent.glob("lib/python*/site-packages")
        ours = ("PYTHONPATH", "MPLBACKEND", "COURSE_BUILD", "COURSE_WORKSPACE")
        self.variables = {k: v for k, v in os.environ.items() if k not in ours} | {
            "PATH": os.pathsep.join([str(self.programs), os.environ["PATH"]]),
            "IPYTHONDIR": str(folder / "ipython"),
            "PIP_NO_COMPILE": "0",  # pip reads this one inverted
            "GIT_CONFIG_GLOBAL": str(folder / "gitconfig"),
        }

    def run(self, *command, cwd=None):
        done = subprocess.run(
            command, cwd=cwd or self.folder, env=self.variables, capture_output=True, text=True
        )
        if done.returncode and NO_NETWORK.search(done.stderr):
            skip_except_in_ci("the package index cannot be reached")
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def install_colabs_packages(self):
        borrowed, torch = self.folder / "borrowed", distribution("torch")
        borrowed.mkdir()  # outside the environment, where its pip removes nothing
        for name in {file.parts[0] for file in torch.files} - {".."}:
            (borrowed / name).symlink_to(torch.locate_file(name))
        (self.site / "borrowed.pth").write_text(str(borrowed))
        pins = [f"{name}=={version}" for name, version in COLAB.items() if name != "torch"]
        self.run("pip", "install", *pins, "torch")
        argv = [
            str(self.programs / "python"),
            "-m",
            "ipykernel_launcher",
            "-f",
            "{connection_file}",
        ]
        argv += ["--IPKernelApp.kernel_class=google.colab.Kernel"]
        kernel = json.dumps({"argv": argv, "display_name": "Colab", "language": "python"})
        lay_out(self.site, {"google/colab.py": KERNEL.encode()})
        lay_out(self.folder, {"kernels/colab/kernel.json": kernel.encode()})

    def publish(self):
        release(self.copy.parent, ["1"], repository=ADDRESS)
        (self.folder / "gitconfig").write_text(
            f'[url "{self.copy.as_uri()}"]\ninsteadOf = {ADDRESS}\n'
            '[protocol "https"]\nallow = never\n[user]\nname = test\nemail = test@localhost\n'
        )
        for step in (["init"], ["add", "."], ["commit", "-m", "Week 1"]):
            self.run("git", *step, cwd=self.copy)

    def versions(self):
        found = distributions(path=[str(self.site), str(self.folder / "borrowed")])
        return {(canonicalize_name(each.name), each.version) for each in found}

    def execute(self, cells):
        """Runs them in a new kernel, and fails at the first error."""
        specs = KernelSpecManager(kernel_dirs=[str(self.folder / "kernels")])
        manager = AsyncKernelManager(kernel_name="colab", kernel_spec_manager=specs)
        notebook = new_notebook()
        notebook.cells = cells
        client = NotebookClient(notebook, km=manager, timeout=900, startup_timeout=300)
        client.execute(cwd=str(self.folder), env=self.variables, cleanup_kc=True)
        return notebook

    def without_install(self, name):
        return [cell for cell in read(name, self.copy).cells if cell.id != CELL_ID]


@pytest.fixture(scope="module")
def colab(tmp_path_factory):
    """After lesson 01, whose first code cell has installed the course."""
    if sys.platform != "linux" or sys.version_info >= (3, 14):
        pytest.skip("Colab's versions are for Linux and Python 3.13 at most")
    runtime = Runtime(tmp_path_factory.mktemp("colab"))
    runtime.install_colabs_packages()
    runtime.publish()
    runtime.before = runtime.versions()
    cells = read(f"notebooks/{SHEET}.ipynb", runtime.copy).cells
    runtime.lesson = runtime.execute([*cells, new_code_cell(OLD_ENCODING)])
    return runtime


def outputs(notebook):
    cells = [cell for cell in notebook.cells if cell.id != CELL_ID]
    return [output for cell in cells for output in cell.get("outputs", [])]


def said(notebook):
    assert not [output for output in outputs(notebook) if output.get("name") == "stderr"]
    texts = (out.get("text") or out.data.get("text/plain", "") for out in outputs(notebook))
    return "\n".join(texts)


@pytest.mark.slow
def test_the_cell_installs_the_course_and_leaves_colabs_packages(colab):
    after = colab.versions()
    assert {pin for pin in COLAB.items() if pin[0] != "torch"} <= colab.before
    assert {name for name, _ in after - colab.before} >= {"transformer-course", "jupyterlab"}
    assert {name for name, _ in colab.before - after} == REPLACED
    colab.run("pip", "check")


@pytest.mark.slow
def test_the_lesson_runs_with_live_widgets(colab):
    stored = said(read(f"notebooks/{SHEET}.ipynb"))
    assert said(colab.lesson).count("<Explorer") == stored.count("<Explorer") > 0
    models = colab.lesson.metadata.widgets["application/vnd.jupyter.widget-state+json"].state
    views = [
        out.data[LIVE].model_id for out in outputs(colab.lesson) if LIVE in out.get("data", {})
    ]
    assert len(views) == stored.count("<Explorer")
    assert {models[view]["model_module_version"] for view in views} == {"1.5.0"}  # ipywidgets 7
    values = [str(model["state"].get("value")) for model in models.values()]
    assert not [value for value in values if "could not be drawn" in value]


@pytest.mark.slow
def test_each_kind_of_control_moves_its_picture(colab):
    assert "[7, 4, 1000, 'x', True, 'one']" in said(colab.execute([new_code_cell(CONTROLS)]))


@pytest.mark.slow
def test_a_progress_bar_and_a_practice_question_are_live(colab):
    shown = outputs(colab.execute([new_code_cell(OTHER_WIDGETS)]))
    assert sum(LIVE in output.get("data", {}) for output in shown) == 2


@pytest.mark.slow
def test_practice_checks_what_is_typed(colab):
    code = """from course_kit import practice
widget = practice("kv_cache")._widget
widget.boxes["per_token"].set_state({"value": str(widget.drill.question.answers["per_token"])})
widget.buttons["Check"].click()
print(widget.feedback.outputs)
widget.next()"""
    assert "Right. Still to answer" in said(colab.execute([new_code_cell(code)]))


@pytest.mark.slow
def test_an_old_encoding_needs_a_restart_and_is_told_so(colab):
    assert "CourseError This file is not UTF-8" in said(colab.lesson)
    assert "Muñoz" in said(colab.execute([new_code_cell(OLD_ENCODING)]))


@pytest.mark.slow
def test_the_welcome_lesson_finds_all_installed_and_promises_no_board(colab):
    lesson = colab.execute(colab.without_install("notebooks/00_welcome.ipynb"))
    assert "Everything is installed." in said(lesson)
    assert "There is no progress board in Colab" in json.dumps(lesson.metadata.widgets)


@pytest.mark.slow
def test_a_wrong_softmax_is_named_and_the_downloaded_worksheet_is_graded(colab, tmp_path):
    worksheet = answered(read(WORKSHEET, colab.copy), softmax=GLOBAL_MAXIMUM)
    ran = colab.execute([cell for cell in worksheet.cells if cell.id != CELL_ID])
    assert 'data-mistake=\\"global_maximum\\"' in json.dumps(ran)
    assert "Nothing was checked, because Colab keeps this notebook" in said(ran)

    worksheet.metadata = ran.metadata | {"colab": {"provenance": []}}  # it shares the cells
    nbformat.write(worksheet, colab.folder / "ada.ipynb")
    _, rows = grade(colab.folder / "ada.ipynb", tmp_path)
    (student,) = json.loads((tmp_path / "results.json").read_bytes())["students"]
    softmax = next(result for result in student["results"] if result["name"] == "softmax")
    assert rows["ada"]["status"] == "ok" and softmax["mistake"] == "global_maximum"

    uploaded = new_code_cell('from course_kit import hand_in; hand_in("ada.ipynb")')
    assert f"as saved: {softmax['score']:g} of 17 points" in said(colab.execute([uploaded]))


@pytest.mark.slow
def test_that_install_also_has_course_start(colab):
    assert "Made your workspace" in colab.run("course", "start", "--no-launch")
    assert (colab.folder / "workspace" / WORKSHEET).read_bytes() == (
        colab.copy / WORKSHEET
    ).read_bytes()
    assert colab.run("python", "-m", "jupyterlab", "--version").startswith("4.")
