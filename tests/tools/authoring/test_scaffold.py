"""`course new`, and what an author is told about a slip in the files that it makes."""

import pytest

from course_kit.manifest import MANIFEST, read_manifest
from course_lib.errors import CourseError
from course_tools import catalogue
from course_tools.authoring import sheets
from course_tools.authoring.keys import compile_keys
from course_tools.authoring.scaffold import scaffold
from course_tools.bootstrap import ROOT
from course_tools.distribution.workspace import files_under
from tests.tools.copies import run_course, run_python

NAME = "97_made_up"
FUNCTION, NUMBER = (f"solutions/keys/{NAME}/made_up_{kind}.py" for kind in ("function", "number"))
SOURCE = f"solutions/src/{NAME}.py"


@pytest.mark.slow
def test_a_new_lesson_is_built_listed_and_passes_the_courses_own_tests(course_copy, monkeypatch):
    done = run_course(course_copy, "new", NAME, cwd=course_copy)
    assert done.returncode == 0, done.stderr
    for page in ("README.md", "notebooks/00_welcome.ipynb"):
        assert f"{NAME}.ipynb" in (course_copy / page).read_text(encoding="utf-8")
    monkeypatch.setenv("SHEET", "97")
    notebooks = [f"{folder}/{NAME}.ipynb" for folder in ("notebooks", "exercises", "solutions")]
    tests = ["tests/exercises", "tests/kit/pictures/test_explorers.py", "tests/project"]
    only = ["-k", "made_up or 97 or test_it_lists or test_the_pages_follow or documented_style"]
    for command in (
        ["course_tools", "build", "--check", "97", "00"],
        ["pytest", "--nbval", *notebooks, *tests, *only],
        ["ruff", "check"],
        ["ruff", "format", "--check"],
    ):
        done = run_python(course_copy, "-m", *command, cwd=course_copy)
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def small(tmp_path, monkeypatch):
    """A course with the real manifest, in which `NAME` has been scaffolded and not built."""
    (tmp_path / "course_kit/pictures").mkdir(parents=True)
    (tmp_path / "notebooks").mkdir()
    (tmp_path / MANIFEST).write_bytes((ROOT / MANIFEST).read_bytes())
    scaffold(NAME, tmp_path)
    monkeypatch.setattr(sheets, "Files", lambda name: catalogue.Files(name, tmp_path))
    yield tmp_path
    sheets.load_source.cache_clear()


def test_a_lesson_takes_its_place_by_number(small):
    scaffold("96_earlier", small)
    names = [lesson.name for lesson in read_manifest(small).lessons]
    assert names == [*(lesson.name for lesson in read_manifest().lessons), "96_earlier", NAME]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("topic", "two digits and a topic"),
        ("96_My Topic", "two digits and a topic"),
        ("96_../up", "two digits and a topic"),
        ("96_class", "not a Python keyword"),
        ("96_" + "long" * 10, "at most 30"),
        ("03_other", "already a 03_multi_head_attention"),
        ("96_nanochat", "already a 10_nanochat"),
        (NAME, f"already a {NAME}"),
    ],
)
def test_a_name_that_will_not_do_is_refused_and_nothing_is_written(small, name, cause):
    def contents():
        return {file: (small / file).read_bytes() for file in files_under(small, ".")}

    before = contents()
    with pytest.raises(CourseError, match=cause):
        scaffold(name, small)
    assert contents() == before


SLIPS = {
    "no hints": (NUMBER, "    hints=[", "    options=[", "line 3: `Value` also needs `hints`."),
    "two hints": (NUMBER, '"How did', '# "How did', "needs a list of three hints"),
    "a misspelt option": (NUMBER, "minutes=", "minuets=", "line 3: TypeError"),
    "a syntax error": (NUMBER, "points=1,", "points=1,,", "line 7: this is not valid Python"),
    "another name": (NUMBER, '"made_up_number"', '"other"', "and be named after it"),
    "an unknown part": (NUMBER, ", 49)", ', 49, part="x")', "needs `part=` to be one of"),
    "groups for one number": (NUMBER, "points=1", 'groups={"the answer": 1, "b": 1}', "groups of"),
    "a case without its group": (
        FUNCTION,
        '"one row", "a single row",',
        '"one row",',
        "needs its group",
    ),
    "a case of only a name": (
        FUNCTION,
        ', "a single row", rng.normal(size=4)',
        "",
        "`case` also needs `group`",
    ),
    "an unknown group": (
        FUNCTION,
        '"one row", "a single row"',
        '"one row", "one"',
        "The groups are `a single row`",
    ),
    "a group without a case": (
        FUNCTION,
        '"one row", "a single row"',
        '"one row", "several rows"',
        "'a single row' of made_up_function has no case",
    ),
    "no cases": (FUNCTION, "@KEY.cases\n", "", "has no cases"),
    "an error in the cases": (FUNCTION, "size=4", "size=four", "line 18: NameError"),
    "too many arguments": (FUNCTION, "size=4)", "size=4), 1", 'fails "one row": TypeError'),
    "a mistake without edits": (
        FUNCTION,
        ', {"np.sqrt": ""}',
        "",
        "'no_root' of made_up_function needs edits",
    ),
    "a repeated id": (FUNCTION, '"one_length"', '"no_root"', "more than one mistake called"),
    "an edit of absent text": (
        FUNCTION,
        '{"np.sqrt": ""}',
        '{"np.exp": ""}',
        "'np.exp', which is not there",
    ),
    "a solution that raises": (
        SOURCE,
        "_number = 7",
        "_number = 7 / 0",
        "solution of made_up_number",
    ),
    "a misnamed solution": (SOURCE, "made_up_number = 7", "number = 7", "no solution defines"),
    "a broken starter": (SOURCE, "_number = None", "_number = (", "a starter of 97_made_up"),
    "an empty starter": (SOURCE, "made_up_number = None", "# to do", "does not end by defining"),
}


@pytest.mark.parametrize("slip", SLIPS)
def test_an_authors_slip_gets_one_sentence(small, slip):
    file, old, new, said = SLIPS[slip]
    text = (small / file).read_text(encoding="utf-8")
    assert old in text
    (small / file).write_text(text.replace(old, new, 1), encoding="utf-8")
    with pytest.raises(CourseError) as error:
        compile_keys(NAME, 0)
    assert said in str(error.value) and "\n" not in str(error.value)
