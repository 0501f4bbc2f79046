"""The docs' code blocks run, and their links lead somewhere."""

import os
import re
import shlex
import shutil
import socket
import subprocess
import sys

import pytest

from course_kit.sample_text import WEEK
from course_tools.bootstrap import ROOT
from tests.browser.chromium import NoBrowserError, browser
from tests.notebooks.hub import SMOLLM2, download_error, skip_except_in_ci

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)

LEFT_OUT = {
    "python course.py": "tests/tools/test_bootstrap.py and test_lab.py",
    "python course.py test": "it is what runs this",
    "python course.py test --quick": "it is a part of what runs this",
    "course new 25_diffusion": "tests/tools/authoring/test_scaffold.py, on a copy",
    "course build 01": "tests/tools/authoring/test_build.py, on a copy",
    "pytest --nbval notebooks/01_attention_basics.ipynb": "it is part of this run",
    "pytest tests/kit/pictures -k attention_basics": "it is part of this run",
    "pip install git+ADDRESS": "tests/tools/distribution/test_wheel.py builds and uses its wheel",
    f"course chat {SMOLLM2}": "it waits for a person; tests/tools/cli/test_chat.py types into it",
    "course mark week1": "it serves until it is stopped; test_a_term.py marks with it",
    'pip install -c constraints.txt -e ".[site]"': ".ci/run does the same",
    "course site --out site --worksheet 01,02": "tests/site builds it, and then again with fewer",
    "conda env create -f environment.yml": "it downloads 2 GB",
    "conda activate transformer-course": "it needs that environment",
    **dict.fromkeys(
        [
            "apt-get install python3-venv node-configurable-http-proxy",
            "python3 -m venv /opt/course",
            "/opt/course/bin/pip install -c week3/student/constraints.txt week3/student jupyterhub",
            "/opt/course/bin/jupyterhub -f /etc/jupyterhub/jupyterhub_config.py",
        ],
        "it changes the machine; tests/tools/distribution/test_jupyterhub.py runs such a hub",
    ),
    "docker build -f deploy/Dockerfile -t transformer-course:week3 week3/student": "no Docker",
}
SHORT_SPEEDRUN = "--pretrain-steps 2 --tune-steps 2 --reward-steps 2"
SHORTENED = {
    "course start": "--no-launch",
    "course train --resume": "--steps 4",
    "course train": "--steps 2",
    "course speedrun": SHORT_SPEEDRUN,
    "torchrun --nproc-per-node 2 -m course_tools speedrun": f"{SHORT_SPEEDRUN} --batch-size 4",
    "torchrun": "--steps 2",
    "python -m benchmarks.combined_slips": "--most 2",
    "python -m benchmarks.site_speed": "--help",  # it fails on a busy computer
    "python -m benchmarks.mutants": "--seeds 1",
    "python benchmarks/chat_speed.py": "--help",  # it fails on a busy computer
    "python -m benchmarks.marking_speed": "--students 20 --answers 3",
    "python benchmarks/count_speed.py": "--rounds 1",
    "python benchmarks/train_speed.py": "--help",  # the peer trains for minutes
    "python benchmarks/grade_speed.py": "--help",  # it installs nbgrader
}
# These show parts of a key or of a widget's module, which cannot run alone.
FRAGMENTS = {"writing-exercises", "writing-lessons"}


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)
    return [code for language, code in found if language in languages]


def commands(page):
    lines = "\n".join(blocks(page, "", "sh", "console")).splitlines()
    return [line.removeprefix("$ ").partition("  #")[0].strip() for line in lines if line.strip()]


def as_arguments(command):
    extra = next((flags for start, flags in SHORTENED.items() if command.startswith(start)), "")
    program, *rest = shlex.split(f"{command} {extra}")
    if program == "torchrun":
        with socket.create_server(("127.0.0.1", 0)) as free:
            where = ["--master-addr", "127.0.0.1", "--master-port", str(free.getsockname()[1])]
        return [sys.executable, "-m", "torch.distributed.run", *where, *rest]
    rest = [
        str(ROOT / word) if word.startswith(("benchmarks/", "notebooks/")) else word
        for word in rest
    ]
    return [sys.executable, *{"course": ["-m", "course_tools"], "python": []}[program], *rest]


def run(arguments, folder):
    variables = os.environ | {
        "PYTHONPATH": str(ROOT),
        "SHEET": "01",
        "COURSE_WORKSPACE": str(folder / "mine"),
    }
    done = subprocess.run(
        arguments, cwd=folder, env=variables, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, f"{arguments}\n{done.stdout}\n{done.stderr}"


@pytest.mark.parametrize(  # test_a_term.py runs the instructors' page
    "page", [p for p in PAGES if p.stem != "instructors"], ids=lambda page: page.stem
)
@pytest.mark.slow
def test_its_commands_run(page, tmp_path):
    (tmp_path / "my_book.txt").write_text(WEEK, encoding="utf-8")
    shutil.copy(ROOT / "examples" / "150M_1024.json", tmp_path / "config.json")
    listed = [command for command in commands(page) if command not in LEFT_OUT]
    if any(command.startswith("course check") for command in listed):
        run(as_arguments("course start"), tmp_path)
        shutil.copytree(tmp_path / "mine" / "exercises", tmp_path / "exercises")
    for command in listed:
        if SMOLLM2 in command and (error := download_error(SMOLLM2)):
            skip_except_in_ci(f"the model hub cannot be reached ({error})")
        if re.search(r"tests\.browser|marking_speed", command):
            try:
                with browser():
                    pass
            except NoBrowserError as error:
                skip_except_in_ci(str(error))
        run(as_arguments(command), tmp_path)


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if blocks(p, "python") and p.stem not in FRAGMENTS],
    ids=lambda page: page.stem,
)
@pytest.mark.slow
def test_its_python_runs(page, tmp_path):
    code = "\n".join(blocks(page, "python"))
    if "load_gpt2" in code and (error := download_error()):
        skip_except_in_ci(f"the model hub cannot be reached ({error})")
    if SMOLLM2 in code and (error := download_error(SMOLLM2)):
        skip_except_in_ci(f"the model hub cannot be reached ({error})")
    run([sys.executable, "-c", code], tmp_path)


def test_nothing_is_excused_that_the_docs_no_longer_say():
    everywhere = {command for page in PAGES for command in commands(page)}
    assert LEFT_OUT.keys() <= everywhere
    assert all(any(command.startswith(start) for command in everywhere) for start in SHORTENED)


@each_page
def test_its_links_resolve(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.S)
    for link in re.findall(r"\]\((?!https://)([^)]+)\)", prose):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in {heading.lower().replace(" ", "-") for heading in headings}, link
