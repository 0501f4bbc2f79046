"""What `course site` refuses, and what it says when it cannot download."""

import hashlib
import json
import os
import socket
import tomllib
import zipfile

import pytest
from nbformat.v4 import new_code_cell, new_notebook

from course_kit.content import content_root
from course_lib.errors import CourseError
from course_tools.cli.site import main
from course_tools.distribution.site import build, downloads, tools
from course_tools.distribution.site.needs import find_needs

WHEEL = "tiny-1.0-py3-none-any.whl"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache. Pip knows only a folder, and npm only a port of ours that is closed."""
    monkeypatch.setattr(downloads, "cache_folder", lambda: tmp_path / "cache")
    (tmp_path / "index").mkdir()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        variables = {
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": (tmp_path / "index").as_uri(),
            "NPM_CONFIG_REGISTRY": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "NPM_CONFIG_NOPROXY": "127.0.0.1",
            "NPM_CONFIG_CACHE": str(tmp_path / "npm"),
        }
        for name, value in variables.items():
            monkeypatch.delenv(name.lower(), raising=False)
            monkeypatch.setenv(name, value)
        yield tmp_path / "cache"


@pytest.fixture
def pins(tmp_path, cache):
    with zipfile.ZipFile(wheel := tmp_path / "index" / WHEEL, "w") as archive:
        archive.writestr("tiny-1.0.dist-info/METADATA", "Name: tiny\nVersion: 1.0\n")
        archive.writestr("tiny-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\n")
    (tmp_path / "pins").write_text(f"{hashlib.sha256(wheel.read_bytes()).hexdigest()}  {WHEEL}\n")
    return tmp_path / "pins"


@pytest.mark.slow
def test_a_download_is_cached_and_a_damaged_copy_is_fetched_again(tmp_path, cache, pins):
    published = (tmp_path / "index" / WHEEL).read_bytes()
    cache.mkdir()
    (cache / WHEEL).write_bytes(published[:-1])
    assert downloads.fetch(print, pins)["tiny"].read_bytes() == published
    (tmp_path / "index" / WHEEL).unlink()
    assert downloads.fetch(pytest.fail, pins) == {"tiny": cache / WHEEL}


@pytest.mark.slow
def test_a_file_with_another_checksum_is_not_kept(cache, pins):
    pins.write_text(f"{'0' * 64}  {WHEEL}\n")
    with pytest.raises(CourseError, match=f"{WHEEL} came with the wrong checksum"):
        downloads.fetch(print, pins)
    assert not (cache / WHEEL).exists()


@pytest.mark.slow
def test_without_a_network_it_names_what_is_missing(tmp_path, cache, monkeypatch):
    monkeypatch.setattr(build, "require_tools", lambda: None)
    with pytest.raises(CourseError, match="could not be fetched") as refusal:
        main(["--out", str(tmp_path / "site")])
    for text in ("pyodide-314", "mathjax-3", "numpy-2", "pip said: ERROR", "npm ", str(cache)):
        assert text in str(refusal.value)
    assert not (tmp_path / "site").exists()


def test_without_the_extra_it_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setattr(tools, "version", lambda name: "0.1")
    with pytest.raises(CourseError, match=r'pip install .*"jupyterlite-core=='):
        main(["--out", str(tmp_path)])


def test_the_extra_is_pinned_and_no_student_needs_it():
    project = tomllib.loads((content_root() / "pyproject.toml").read_text("utf-8"))["project"]
    pinned = (content_root() / "constraints.txt").read_text("utf-8").lower()
    for requirement in project["optional-dependencies"]["site"]:
        name = requirement.replace(">", "=").partition("=")[0]
        assert f"\n{name}==" in pinned
        assert not [other for other in project["dependencies"] if other.startswith(name)]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"index.html": "my page"}, "is not a site"),
        ({"index.html": "", build.RECORD: json.dumps({"version": 2, "files": []})}, "newer"),
        ({"index.html": "", build.RECORD: "{"}, "is not a site"),
    ],
)
def test_a_folder_that_is_not_its_own_is_left_alone(tmp_path, files, cause):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(CourseError, match=cause):
        main(["--out", str(tmp_path)])
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


def test_a_record_cannot_name_a_file_outside_the_site(tmp_path):
    out, new, other = tmp_path / "site", tmp_path / "new", tmp_path / "notes.txt"
    tools.write_files(new, {"index.html": b"new"})
    record = {"version": 1, "files": ["old/page.html", "../notes.txt", str(other)]}
    files = {build.RECORD: json.dumps(record).encode(), "old/page.html": b"", "CNAME": b"mine"}
    tools.write_files(out, files | {"../notes.txt": b"mine"})
    build._publish(new, out, build._earlier_files(out))
    assert {path.name for path in out.iterdir()} == {build.RECORD, "index.html", "CNAME"}
    assert other.exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--out", str(content_root() / "notebooks" / "site")], "the course's own files"),
        (["--out", __file__], "is a file"),
        (["--out", "new", "--worksheet", "99"], "99"),
        (["--out", "new", "01"], "--worksheet"),
        (["--out", "new", "--repository", "my course"], "not the address"),
    ],
)
def test_bad_arguments_are_named_before_anything_is_written(
    tmp_path, monkeypatch, arguments, cause
):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(CourseError, match=cause):
        main(arguments)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_what_a_notebook_needs_is_found_from_its_imports():
    def notebook(code, *tags):
        return new_notebook(cells=[new_code_cell(code, metadata={"tags": list(tags)})])

    notebooks = {
        "plain": notebook("%time 1\nfrom course_lib.attention import softmax"),
        "indirect": notebook("from course_lib.models import GPT"),
        "late": notebook("from course_kit.drawing import figure"),
        "skipped": notebook("import torch", "not-in-browser"),
        "weights": notebook("", "needs-hub"),
    }
    present = {"course_lib", "course_kit", "numpy", "lazy_loader", "jaxtyping", "wadler_lindig"}
    assert find_needs(notebooks, present | {"msgspec"}) == {
        "plain": [],
        "indirect": ["PyTorch"],
        "late": ["matplotlib"],
        "skipped": [],
        "weights": ["a published model"],
    }
