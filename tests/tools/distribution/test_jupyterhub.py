"""Two students on a real hub, over two weeks."""

import json
import shutil
import stat
import sys
from pathlib import Path

import nbformat
import pytest
from traitlets.config.loader import PyFileConfigLoader
from websocket import create_connection

from course_lib.errors import CourseError
from course_tools.bootstrap import ROOT
from course_tools.cli.release import release
from course_tools.cli.start import start
from course_tools.distribution import hub_server
from course_tools.distribution.hub_server import NOTE
from course_tools.distribution.lab import WELCOME
from course_tools.distribution.workspace import RECORD
from tests.notebooks.hub import skip_except_in_ci
from tests.tools.distribution.hub import PATIENCE, Visitor, jupyterhub
from tests.tools.distribution.test_colab import WORKSHEET, answered
from tests.tools.grading.classroom import EXERCISES

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="JupyterHub needs Unix")
RIGHT = EXERCISES["softmax"].solution


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    if not shutil.which("configurable-http-proxy"):
        skip_except_in_ci("configurable-http-proxy is not installed")
    folder = tmp_path_factory.mktemp("hub")
    release(folder / "release", ["1"])
    with jupyterhub(folder, ["ada", "bo"]) as running:
        running.install(folder / "release" / "student")
        yield running


@pytest.fixture(scope="module")
def ada(hub):
    """She has answered one exercise, and saved it."""
    student = Visitor(hub, "ada")
    student.first_page = student.arrive()
    content = answered(nbformat.from_dict(file(student, WORKSHEET)), softmax=RIGHT)
    saved = {"type": "notebook", "content": content}
    student.put(f"/user/ada/api/contents/{WORKSHEET}", json=saved).raise_for_status()
    return student


@pytest.fixture(scope="module")
def bo(hub):
    student = Visitor(hub, "bo")
    student.arrive()
    return student


def file(student, path):
    response = student.get(f"/user/{student.name}/api/contents/{path}")
    response.raise_for_status()
    return response.json()["content"]


def names(student, folder):
    return sorted(entry["name"] for entry in file(student, folder))


def has_the_answer(student):
    return RIGHT in [cell["source"] for cell in file(student, WORKSHEET)["cells"]]


def run_in_worksheet(student, code):
    """All that the worksheet's kernel sends while it runs the code."""
    server = f"/user/{student.name}"
    session = {"path": WORKSHEET, "type": "notebook", "kernel": {"name": "python3"}}
    kernel = student.post(f"{server}/api/sessions", json=session).json()["kernel"]["id"]
    token = student.post(f"/hub/api/users/{student.name}/tokens", json={}).json()["token"]
    address = f"{student.hub.url.replace('http', 'ws')}{server}/api/kernels/{kernel}/channels"
    header = {"msg_id": "mine", "msg_type": "execute_request", "session": "", "version": "5.3"}
    request = {"header": header, "parent_header": {}, "metadata": {}, "channel": "shell"}
    channel = create_connection(
        address, PATIENCE, header=[f"Authorization: token {token}"], http_no_proxy=["127.0.0.1"]
    )
    channel.send(json.dumps(request | {"content": {"code": code, "silent": False}}))
    sent = []
    while not sent or sent[-1].get("execution_state") != "idle":
        if (message := json.loads(channel.recv()))["parent_header"].get("msg_id") == "mine":
            sent.append(message["content"])
    channel.close()
    return json.dumps(sent)


@pytest.mark.slow
def test_logging_in_opens_the_welcome_lesson_in_a_private_workspace(hub, ada):
    assert "/user/ada/lab/tree/notebooks/00_welcome.ipynb" in ada.first_page.url
    assert names(ada, "") == ["exercises", "notebooks"]
    assert names(ada, "exercises") == [Path(WORKSHEET).name]
    assert stat.S_IMODE((hub.home("ada") / "transformers").stat().st_mode) == 0o700


@pytest.mark.slow
def test_check_and_hand_in_work_there(ada):
    code = f"import numpy as np, course_kit\n{RIGHT}\n"
    said = run_in_worksheet(ada, code + "course_kit.check('softmax'); course_kit.hand_in()")
    assert "softmax: 3 of 3 points" in said and "as saved: 3 of 17 points" in said


@pytest.mark.slow
def test_one_student_does_not_get_the_others_files(ada, bo):
    assert has_the_answer(ada) and not has_the_answer(bo)
    for path in (f"api/contents/{WORKSHEET}", f"files/{WORKSHEET}", "lab"):
        assert ada.get(f"/user/ada/{path}").status_code == 200
        assert bo.get(f"/user/ada/{path}").status_code == 403


@pytest.mark.slow
def test_only_the_roster_may_log_in(hub):
    assert Visitor(hub, "cy").log_in().status_code == 403
    assert not hub.home("cy").exists()


@pytest.mark.slow
def test_a_new_week_arrives_and_edits_stay(hub, ada):
    release(hub.folder / "release", ["1", "2"])
    corrected = hub.folder / "release" / "student" / WORKSHEET
    corrected.write_bytes(corrected.read_bytes().replace(b"One query, on paper", b"By hand"))
    hub.install(hub.folder / "release" / "student")
    ada.leave()
    assert f"/lab/tree/{NOTE}" in ada.arrive().url
    new_version = WORKSHEET.replace(".ipynb", ".new.ipynb")
    assert f"yours: {WORKSHEET}\nnew:   {new_version}" in file(ada, NOTE)
    assert names(ada, "exercises") == [
        *(Path(name).name for name in (WORKSHEET, new_version)),
        "02_self_attention.ipynb",
    ]
    assert has_the_answer(ada)
    assert "By hand" in json.dumps(file(ada, new_version))


@pytest.mark.slow
def test_a_failed_update_locks_nobody_out(hub, bo):
    bo.leave()
    (hub.home("bo") / "transformers" / RECORD).write_text('{"version": 99}')
    assert f"/lab/tree/{NOTE}" in bo.arrive().url
    assert "written by a newer version" in file(bo, NOTE)
    assert file(bo, f"transformers/{WORKSHEET}")["cells"]


@pytest.mark.slow
def test_a_note_lasts_until_the_next_start(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("JUPYTERHUB_SERVICE_URL", "http://127.0.0.1:0")
    monkeypatch.setattr(hub_server, "enter_workspace", lambda _: [])
    monkeypatch.setattr(hub_server, "hand_over", lambda command, _: sys.exit(command[-1]))
    workspace = tmp_path / "work"

    def notes_after_opening(page):
        with pytest.raises(SystemExit, match=f"/lab/tree/{page}$"):
            start(workspace, hub=True)
        return {path.parent: path.read_text() for path in tmp_path.rglob(NOTE)}

    workspace.touch()
    assert "is a file" in notes_after_opening(NOTE)[tmp_path]
    workspace.unlink()
    assert notes_after_opening(WELCOME) == {}
    (workspace / WORKSHEET).write_text("mine")
    (workspace / RECORD).unlink()
    assert [*notes_after_opening(NOTE)] == [workspace]
    assert notes_after_opening(WELCOME) == {}


def test_the_list_of_students_is_read_however_it_was_saved_and_may_not_be_empty(tmp_path):
    shutil.copy(ROOT / "deploy" / "jupyterhub_config.py", tmp_path)
    config = PyFileConfigLoader("jupyterhub_config.py", str(tmp_path))
    (tmp_path / "students.txt").write_text("ada \r\n\r\nbo", "utf-16")
    assert config.load_config().Authenticator.allowed_users == {"ada", "bo"}
    (tmp_path / "students.txt").write_text("\n")
    with pytest.raises(SystemExit, match="missing or empty"):
        config.load_config()


def test_outside_a_hub_the_flag_is_refused(tmp_path, monkeypatch):
    monkeypatch.delenv("JUPYTERHUB_SERVICE_URL", raising=False)
    with pytest.raises(CourseError, match="for JupyterHub to run"):
        start(tmp_path / "my", hub=True)
    with pytest.raises(CourseError, match="'work' is extra"):
        start(tmp_path / "my", launch=False, server_flags=["work"])
    assert not (tmp_path / "my").exists()
