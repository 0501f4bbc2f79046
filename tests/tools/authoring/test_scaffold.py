"""`course new`, and what an author is told about a slip in the files that it makes."""

import pytest

from course_kit.manifest import MANIFEST, read_manifest
from course_lib.errors import CourseError
from course_tools import catalogue
from course_tools.authoring import doubts, sheets
from course_tools.authoring.keys import compile_keys, write_checks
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
    assert done.returncode == 0 and "Warning" not in done.stdout, done.stdout + done.stderr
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
    monkeypatch.setattr(doubts, "Files", sheets.Files)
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
    "edits as a set": (FUNCTION, '{"np.sqrt": ""}', '{"np.sqrt", ""}', "must be a dict"),
    "an unknown reading": (FUNCTION, "size=4))", 'size=4)).on(read="gradient")', "`gradients`"),
    "no shared file": (NUMBER, "\nKEY =", "from ._shared import x\nKEY =", "no _shared.py beside"),
    "a misspelt tag": (SOURCE, '["starter"]', '["startr"]', 'tags=["starter"]'),
    "curly quotes": (SOURCE, '["solution"]', "[“solution”]", "straight quotes"),
    "a renamed starter": (SOURCE, "made_up_number = None", "size = None", "97_made_up/size.py"),
    "two starters": (SOURCE, "made_up_choice = None", "made_up_number = None", "two starters"),
    "an edit of absent text": (
        FUNCTION,
        '{"np.sqrt": ""}',
        '{"np.exp": ""}',
        "'no_root' of made_up_function edits 'np.exp'",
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


def edit(root, file, old, new):
    text = (root / file).read_text(encoding="utf-8")
    assert old in text
    (root / file).write_text(text.replace(old, new, 1), encoding="utf-8")


@pytest.mark.parametrize("slip", SLIPS)
def test_an_authors_slip_gets_one_sentence(small, slip):
    *change, said = SLIPS[slip]
    edit(small, *change)
    with pytest.raises(CourseError) as error:
        compile_keys(NAME, 0)
    assert said in str(error.value) and "\n" not in str(error.value)


def test_a_key_that_is_not_utf_8_is_named(small):
    edit(small, NUMBER, "How did", "Café: how did")
    (small / NUMBER).write_bytes((small / NUMBER).read_text("utf-8").encode("cp1252"))
    with pytest.raises(CourseError, match=r"made_up_number\.py.*not UTF-8"):
        compile_keys(NAME, 0)


def test_another_sheets_exercise_name_is_refused(small):
    for file in (small / SOURCE, small / NUMBER):
        file.write_text(file.read_text("utf-8").replace("made_up_number", "softmax"), "utf-8")
    (small / NUMBER).rename((small / NUMBER).with_stem("softmax"))
    with pytest.raises(CourseError, match="01_attention_basics already has an exercise called"):
        write_checks(NAME)


DOUBTS = {
    "no return": (SOURCE, "return x / np", "x / np", "the solution returns nothing"),
    "other parameters": (SOURCE, "_function(x):", "_function(x, axis):", "starter's parameters"),
    "the answer in the starter": (SOURCE, "_number = None", "_number = 7", "already earns"),
    "a float": (SOURCE, "_number = 7", "_number = 7.1", "needs a `tolerance`"),
    "an unknown heading": (NUMBER, '"Lengths"', '"Length"', "no heading 'Length'"),
    "a right mistake": (NUMBER, ", 49)", ", 7)", "makes it passes"),
    "a typo in an edit": (FUNCTION, '{"np.sqrt": ""}', '{"np.sqrt": "np.sqr"}', "'no_root' is not"),
    "a wrong alternative": (FUNCTION, "np.linalg.norm(", "np.sum(", "should be right is told"),
    "unseeded cases": (
        FUNCTION,
        "rng.normal(size=4)",
        "type(rng)(type(rng.bit_generator)()).random(4)",
        "from run to run",
    ),
    "a starter that raises": (SOURCE, "_number = None", "_number = todo", "cannot be run"),
    "a bad expression": (NUMBER, "points=1,", 'points=1, follows=["nothing"],', "`follows`"),
}


@pytest.mark.parametrize("slip", DOUBTS)
def test_what_builds_but_looks_unintended_gets_a_warning(small, slip):
    *change, said = DOUBTS[slip]
    edit(small, *change)
    assert said in " ".join(doubts.doubts(NAME))


@pytest.mark.slow
@pytest.mark.parametrize("sheet", catalogue.sheet_names())
def test_the_courses_own_sheets_get_no_warning(sheet):
    assert list(doubts.doubts(sheet)) == []
