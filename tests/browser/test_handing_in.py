"""A student ends a worksheet: the saved file is checked, downloaded and graded."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time

from playwright.sync_api import expect

from tests.browser.server import _environment, _stop, _wait_until_listening
from tests.tools.grading.classroom import EXERCISES, FULL, SHEET, grade, lay_out

WORKSHEET = f"exercises/{SHEET}.ipynb"


def solve(files, path, but):
    """Save a copy of the worksheet with every answer filled in, except one."""
    notebook = json.loads((files / WORKSHEET).read_bytes())
    answers = {each.starter: each.solution for each in EXERCISES.values() if each.name != but}
    for cell in notebook["cells"]:
        source = "".join(cell["source"])
        cell["source"] = answers.get(source, source)
    (files / path).write_text(json.dumps(notebook), "utf-8")


def shows(notebook, state, *texts):
    card = notebook.root.locator(".course-hand-in:visible")
    expect(card).to_have_attribute("data-state", state)
    for text in texts:
        expect(card).to_contain_text(text)


def press(notebook, label):
    notebook.root.get_by_role("button", name=label).click()
    notebook.settle()


def download(notebook):
    with notebook.page.expect_download() as started:
        press(notebook, "Download")
    return started.value.suggested_filename, started.value.path().read_bytes()


def test_the_saved_file_is_checked_downloaded_and_graded(lab, tmp_path):
    path = f"exercises/{SHEET}.new.ipynb"
    solve(lab.files, path, but="why_scale")
    downloads = []
    lab.page.on("download", lambda started: downloads.append(started))
    with lab.notebook(path) as notebook:
        notebook.run_all()
        shows(notebook, "incomplete", path, "14 of 17 points (3 not written yet)", "why_scale")
        assert notebook.problems() == []

        written = notebook.find_code("why_scale =")
        notebook.type_into(written, EXERCISES["why_scale"].solution)
        notebook.run_cell(written)
        press(notebook, "Download")
        shows(notebook, "unsaved", "last ran for why_scale")
        expect(notebook.root.get_by_text("Nothing was downloaded")).to_be_visible()
        assert downloads == []

        notebook.save()
        name, data = download(notebook)
        shows(notebook, "complete", "14 of 17 points (3 waiting for a marker)")
        assert (name, data) == (f"{SHEET}_my_answers.ipynb", (lab.files / path).read_bytes())
        handed_in = {f"ada_1_11_{name}": data}
        _, rows = grade(lay_out(tmp_path / "in", handed_in), tmp_path / "out")
        assert (rows["ada (1)"]["status"], float(rows["ada (1)"]["total"])) == ("ok", FULL)

        sizes = []
        for _ in range(2):
            notebook.run_cell(notebook.find_code("hand_in()"))
            download(notebook)
            notebook.save()
            sizes.append((lab.files / path).stat().st_size)
        assert sizes[0] == sizes[1] < len(data) + 1000

        notebook.restart()
        shows(notebook, "unchecked", "run this cell")
    with lab.notebook(path) as notebook:
        shows(notebook, "unchecked", "run this cell")
    assert len(downloads) == 3


def test_a_renamed_notebook_is_not_taken_for_the_file_with_its_old_name(lab):
    old, new = "exercises/old.ipynb", "exercises/José's try (2).ipynb"
    solve(lab.files, old, but=None)
    with lab.notebook(old) as notebook:
        notebook.run_all()
        shows(notebook, "complete", old)
        notebook.finish(f"course.panel.context.rename({new.partition('/')[2]!r})")
        notebook.page.wait_for_function(
            "path => course.panel.sessionContext.session.path === path", arg=new
        )
        shutil.copy(lab.files / WORKSHEET, lab.files / old)
        assert download(notebook)[1] == (lab.files / new).read_bytes()
        shows(notebook, "complete", new)


def test_a_lesson_is_named_as_one_and_not_offered(lab):
    with lab.notebook(f"notebooks/{SHEET}.ipynb") as notebook:
        first = notebook.find_code("import numpy")
        notebook.type_into(first, "from course_kit import hand_in; hand_in()")
        notebook.run_cell(first)
        shows(notebook, "unchecked", f"Do not hand in notebooks/{SHEET}", "This is the lesson")
        expect(notebook.root.get_by_role("button", name="Download")).to_be_disabled()


def test_the_commands_work_in_jupyterlabs_terminal(lab, tmp_path):
    """Under `course start`, for a user whose login shell sets PATH afresh, as Debian's does."""
    (tmp_path / ".profile").write_text(f"PATH={os.defpath}\n")
    workspace, log, token = tmp_path / "my work", tmp_path / "log", secrets.token_hex(16)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "course_tools", "start", workspace, "--no-browser"]
    environment = _environment(tmp_path, token) | {"HOME": str(tmp_path), "PATH": os.defpath}
    with log.open("w") as output:
        server = subprocess.Popen(
            [*command, f"--port={port}"],
            cwd=tmp_path,
            env=environment,
            stdout=output,
            stderr=output,
        )
    page = lab.page.context.browser.new_page()
    page.set_default_timeout(60_000)
    try:
        _wait_until_listening(server, port, log)
        page.goto(f"http://127.0.0.1:{port}/?token={token}")
        page.get_by_role("heading", name="00. Welcome").wait_for()
        for item in ("File", "New", "Terminal"):
            page.locator(".lm-MenuBar-itemLabel, .lm-Menu-itemLabel").get_by_text(
                item, exact=True
            ).click()
        page.locator(".xterm-screen").click()
        typed = "course check && course check 01 && course count gpt2 && course start --no-launch"
        page.keyboard.type(f"({typed}) > ~/said 2>&1; echo $? > ~/status\n")
        status, deadline = tmp_path / "status", time.monotonic() + 60
        while not (status.exists() and status.read_text()) and time.monotonic() < deadline:
            page.wait_for_timeout(100)
        said = (tmp_path / "said").read_text("utf-8")
        assert status.read_text() == "0\n", said
        assert not (tmp_path / "workspace").exists()
        for text in (f"run: course check {SHEET}", "Total: 0 of 17", "124,439,808", "up to date"):
            assert text in said
    finally:
        page.close()
        _stop(server)
