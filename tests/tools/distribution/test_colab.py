"""The badge and the cell, and what the grader makes of a worksheet that has them."""

import json

import nbformat
import pytest

from course_lib.errors import CourseError
from course_tools.bootstrap import ROOT
from course_tools.cli.release import release
from course_tools.distribution.colab import CELL_ID, colab_link, for_colab
from course_tools.distribution.workspace import student_files
from course_tools.grading.intake.notebook_files import read_cells
from course_tools.grading.intake.recognise import untouched
from course_tools.sandbox.child.imitation import is_harmless
from course_tools.sandbox.statements import read_cell
from tests.tools.grading.classroom import EXERCISES, FULL, GLOBAL_MAXIMUM, SHEET, grade, lay_out

ADDRESS = "https://github.com/owner/name"
WORKSHEET = f"exercises/{SHEET}.ipynb"
OPEN = "https://colab.research.google.com/github/owner/name/blob"


def read(name, root=ROOT):
    return nbformat.read(root / name, 4)


def install_cell(notebook):
    return next(cell for cell in notebook.cells if cell.cell_type == "code").source


def answered(notebook, **answers):
    """The worksheet with these answers in place of their starters."""
    by_starter = {EXERCISES[name].starter: answer for name, answer in answers.items()}
    for cell in notebook.cells:
        cell.source = by_starter.get(cell.source, cell.source)
    return notebook


@pytest.mark.parametrize(
    ("address", "opens", "installs"),
    [
        (ADDRESS, "HEAD", ""),
        (f" {ADDRESS}.git/\n", "HEAD", ""),
        (f"git+{ADDRESS}", "HEAD", ""),
        ("www.GitHub.com/owner/name", "HEAD", ""),
        ("git@github.com:owner/name.git", "HEAD", ""),
        ("ssh://git@github.com/owner/name", "HEAD", ""),
        (f"{ADDRESS}/tree/2027.1", "2027.1", "@2027.1"),
        (f"{ADDRESS}/tree/main/a/student", "main/a/student", "@main#subdirectory=a/student"),
    ],
)
def test_an_address_is_read_however_it_was_copied(address, opens, installs):
    assert colab_link(address, WORKSHEET) == f"{OPEN}/{opens}/{WORKSHEET}"
    cell = install_cell(for_colab(read(WORKSHEET), address, WORKSHEET))
    assert cell.endswith(f'pip install --quiet "git+{ADDRESS}{installs}"')


@pytest.mark.parametrize(
    "address",
    [
        "",
        "owner/name",
        "https://github.com/owner",
        "https://owner.github.io/name",
        f"{ADDRESS}/blob/main/README.md",
        f"{ADDRESS}/tree/main/../other",
        f"{ADDRESS}/tree/main/week 3",
        f'{ADDRESS}"',
        f"{ADDRESS}$HOME",
        "https://example.org/group/name/-/tree/main",
    ],
)
def test_anything_else_is_refused_before_a_file_is_written(tmp_path, address):
    with pytest.raises(CourseError, match="not the address of a git repository"):
        release(tmp_path / "out", ["1"], repository=address)
    assert not (tmp_path / "out").exists()


def test_a_token_in_the_address_is_neither_published_nor_repeated():
    with pytest.raises(CourseError, match="a user name or a token") as refusal:
        colab_link("https://me:secret@github.com/owner/name", WORKSHEET)
    assert "secret" not in str(refusal.value)


def test_another_host_gets_the_cell_and_no_badge():
    address, original = "https://example.org/group/name.git", read(WORKSHEET)
    copy = for_colab(original, address, WORKSHEET)
    assert f'"git+{address}"' in install_cell(copy)
    assert [cell for cell in copy.cells if cell.id != CELL_ID] == original.cells
    with pytest.raises(CourseError, match="only from GitHub"):
        colab_link(address, WORKSHEET)


@pytest.mark.parametrize("name", [WORKSHEET, f"notebooks/{SHEET}.ipynb"])
def test_a_new_address_replaces_the_old_and_the_original_is_left_alone(name):
    original = read(name)
    moved = for_colab(for_colab(original, "https://github.com/first/place", name), ADDRESS, name)
    assert moved == for_colab(original, ADDRESS, name)
    assert original == read(name)


@pytest.mark.slow
def test_every_notebook_of_a_release_gains_one_badge_and_one_cell(tmp_path):
    release(tmp_path, repository=ADDRESS)
    readme = (tmp_path / "student/README.md").read_text("utf-8")
    names = [name for name in student_files(ROOT) if name.endswith(".ipynb")]
    assert len(names) > 40
    for name in names:
        notebook = read(name, tmp_path / "student")
        nbformat.validate(notebook)
        badge, *rest = notebook.cells
        assert badge.source.endswith(f"({OPEN}/HEAD/{name})") and f"({OPEN}/HEAD/{name})" in readme
        assert ADDRESS in install_cell(notebook)
        assert [cell for cell in rest if cell.id != CELL_ID] == read(name).cells


def test_the_grader_skips_the_cell_unless_a_student_has_added_to_it():
    cell = install_cell(for_colab(read(WORKSHEET), ADDRESS, WORKSHEET))
    assert [*map(is_harmless, read_cell(cell, "<cell>"))] == [True]
    assert [*map(is_harmless, read_cell(f"{cell}\nelse:\n    x = 1", "<cell>"))] == [False]


@pytest.mark.slow
def test_the_badge_and_the_cell_change_no_grade(tmp_path):
    right = {name: each.solution for name, each in EXERCISES.items() if each.kind != "written"}
    work = {"blank": {}, "right": right, "slip": right | {"softmax": GLOBAL_MAXIMUM}}
    found = []
    for number, notebook in enumerate(
        [read(WORKSHEET), for_colab(read(WORKSHEET), ADDRESS, WORKSHEET)]
    ):
        files = {
            f"{name}.ipynb": json.dumps(answered(nbformat.from_dict(notebook), **answers)).encode()
            for name, answers in work.items()
        }
        _, rows = grade(lay_out(tmp_path / f"in{number}", files), tmp_path / f"{number}", seed=1)
        students = json.loads((tmp_path / f"{number}/results.json").read_bytes())["students"]
        found.append([[s[part] for part in ("status", "results", "notes")] for s in students])
    assert found[0] == found[1]
    assert rows["right"]["status"] == "ok" and float(rows["right"]["total"]) == FULL


def test_the_cell_leaves_a_worksheet_untouched():
    cells = read_cells(
        json.dumps(for_colab(read(WORKSHEET), ADDRESS, WORKSHEET)).encode(), WORKSHEET
    )
    assert untouched(cells, SHEET) and not untouched([f"{cells[0]}\nx = 1", *cells[1:]], SHEET)
