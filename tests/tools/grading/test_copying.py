"""Signs of copying: what must be listed, what must not, and who gets to see it."""

import random
import zipfile

import pytest
from bs4 import BeautifulSoup

from course_lib.errors import CourseError
from course_tools.authoring.keys import load_exercises
from course_tools.catalogue import Files, graded_sheets
from course_tools.grading.copying import evidence
from course_tools.grading.copying.reading import read
from course_tools.grading.intake.notebook_files import read_notebook
from tests.tools.grading.classroom import EXERCISES, FULL, SHEET, enter, grade, lay_out, notebook
from tests.tools.grading.copied_class import (
    as_results,
    copied_class,
    course_of,
    disguised,
    honest_work,
    pairs_in,
    pools,
    search,
)

STORY = (
    "I think of it as a lift full of people who all press a button at once. <b>Whoever</b> shoves "
    "hardest picks the floor, unless the porter asks everybody to press gently, and only then do "
    "we ever learn where the shy passengers were hoping to go."
)
ODD_SOFTMAX = """
def softmax(x, axis=-1):
    moved = np.moveaxis(np.array(x, dtype=float), axis, 0)
    flat = moved.reshape(len(moved), -1).copy()
    for column in range(flat.shape[1]):
        top = sorted(flat[:, column])[-1]
        powers = [np.e ** (value - top) for value in flat[:, column]]
        flat[:, column] = [power / sum(powers) for power in powers]
    return np.moveaxis(flat.reshape(moved.shape), 0, axis)
"""
SHORT = {
    "softmax": "def softmax(x, axis=-1):\n    e = np.exp(x - np.amax(x, axis, keepdims=True))\n"
    "    return e / np.sum(e, axis, keepdims=True)",
    "attention_scores": "def attention_scores(q, k):\n"
    "    return np.matmul(q, k.swapaxes(-1, -2)) / k.shape[-1] ** 0.5",
    "attention": "def attention(q, k, v):\n    w = softmax(attention_scores(q, k))\n"
    "    return np.matmul(w, v), w",
    "one_query": "one_query = {'scores': [2, 1, 0], 'weights': [0.665, 0.245, 0.09]}",
    "flat_map_causes": "flat_map_causes = {'b', 'd'}",
    "why_scale": "The variance of the dot product grows with d_k, so softmax saturates.",
}


def plain_class(size, **answers):
    """Each hands in the same short right answers, but for those given."""
    return {f"s{n}": SHORT | answers.get(f"s{n}", {}) for n in range(size)}


def varied_class(size):
    rng = random.Random(0)
    return {f"s{n}": honest_work(SHEET, rng) for n in range(size)}


@pytest.mark.slow
@pytest.mark.parametrize("seed", [100, 101, 102])
def test_nine_of_ten_planted_copies_are_found_with_two_innocent_pairs_at_most(seed):
    made = copied_class(SHEET, seed)
    findings = search(SHEET, made.work)
    assert (len(made.work), len(made.planted)) == (200, 10)
    assert len(pairs_in(findings) & made.planted.keys()) >= 9
    assert len(pairs_in(findings) - made.planted.keys()) <= 2
    assert not findings.references


@pytest.mark.parametrize("size", [1, 2, 3, 8, 200])
def test_short_right_answers_that_are_all_alike_are_not_listed(size):
    assert not search(SHEET, plain_class(size)).students


@pytest.mark.parametrize("size", [2, 30, 200])
def test_one_odd_function_or_one_story_is_enough(size):
    disguise = disguised(ODD_SOFTMAX, random.Random(0))
    assert "moved" not in disguise
    for first, second in [
        ({"softmax": ODD_SOFTMAX}, {"softmax": disguise}),
        ({"why_scale": STORY}, {"why_scale": f"My view:\n{STORY.upper().replace('lift', 'bus')}"}),
        ({"attention": f"# {STORY}\n{SHORT['attention']}"}, {"attention": f'"""{STORY}"""'}),
    ]:
        findings = search(SHEET, plain_class(size, s0=first, s1=second))
        assert [(pair.students, pair.exercises[0]) for pair in findings.pairs] == [
            (["s0", "s1"], *first)
        ]


def test_prose_without_spaces_is_compared_too():
    text = "我把它想象成一部挤满人的电梯每个人同时按下按钮力气最大的人决定去哪一层"
    text += "除非管理员请大家轻轻地按这样我们才知道害羞的乘客想去哪里"
    work = plain_class(30, s0={"why_scale": text}, s1={"why_scale": f"总之，{text}。"})
    assert pairs_in(search(SHEET, work)) == {frozenset({"s0", "s1"})}


@pytest.mark.parametrize(("slots", "choices"), [(1, 12), (3, 6), (4, 10)])
def test_answers_made_of_sentences_that_many_have_are_not_listed(slots, choices):
    """As when the class has all heard the same explanations. Many answers are equal by chance."""
    rng, vocabulary = random.Random(0), sorted({*STORY.lower().split()} - {"<b>whoever</b>"})
    known = [[" ".join(rng.sample(vocabulary, 18)) for _ in range(choices)] for _ in range(slots)]
    answers = {f"s{n}": {"why_scale": " ".join(map(rng.choice, known))} for n in range(200)}
    for name in ("s0", "s1"):
        answers[name]["why_scale"] += f" {STORY}"
    assert pairs_in(search(SHEET, plain_class(200, **answers))) == {frozenset({"s0", "s1"})}


def test_a_ring_is_one_group():
    work = varied_class(60)
    for name in list(work)[:9]:
        work[name]["why_scale"] = STORY
    (group,) = search(SHEET, work).groups
    assert {name for pair in group for name in pair.students} == set(list(work)[:9])
    assert len(group) == 8


def test_what_the_course_gave_is_no_evidence():
    lesson = read_notebook(Files(SHEET).lesson.read_bytes(), "lesson.ipynb").cells
    code = max((cell.source for cell in lesson if cell.is_code), key=len)
    prose = max((cell.source for cell in lesson if not cell.is_code), key=len)
    starters = {name: exercise.starter for name, exercise in EXERCISES.items()}
    rng = random.Random(0)
    retyped = {n: disguised(e.solution, rng) for n, e in EXERCISES.items() if e.kind == "function"}
    for shared in (starters, {"softmax": code, "why_scale": prose}, retyped):
        assert not search(SHEET, varied_class(60) | {"a": shared, "b": shared}).students


@pytest.mark.slow
def test_answers_written_without_sight_of_the_solutions_are_not_taken_for_them():
    sheet = "07_mini_gpt"  # its statements name every layer, so some equal the solution
    right = {name: own for (name, is_right), own in pools(sheet).items() if is_right}
    work = {f"s{n}": {name: own[n % len(own)] for name, own in right.items()} for n in range(23)}
    assert not search(sheet, work).references


def test_team_mates_are_not_listed():
    results = as_results(SHEET, plain_class(9, s0={"why_scale": STORY}, s1={"why_scale": STORY}))
    assert evidence.find_copying(results, course_of(SHEET)).students == {"s0", "s1"}
    results.students[0].members = results.students[1].members = ["Ada", "Bo"]
    assert not evidence.find_copying(results, course_of(SHEET)).students


@pytest.mark.slow
def test_every_sheets_solutions_are_noticed_and_its_starters_are_not():
    for sheet in (each.name for each in graded_sheets()):
        exercises = load_exercises(sheet)
        work = {
            "solutions": {each.name: each.solution for each in exercises},
            "starters": {each.name: each.starter for each in exercises},
        }
        findings = search(sheet, work)
        assert ([each.students for each in findings.references], findings.groups) == (
            [["solutions"]],
            [],
        ), sheet


@pytest.mark.parametrize("text", ['"""' * 6000, "$" * 20_000, "(" * 20_000, "1e" * 9999, "٣_ ²\0"])
def test_any_text_can_be_read(text):
    for is_code in (True, False):
        reading = read(text, is_code=is_code)
        assert len(reading.exact.bounds) == 2 * len(reading.shape.tokens)


@pytest.mark.slow
def test_the_report_shows_it_and_nothing_else_changes(tmp_path, monkeypatch):
    own = {name: SHORT[name] for name in ("softmax", "attention_scores", "attention")}
    own["one_query"] = EXERCISES["one_query"].solution.replace("the dot products", "")
    files = {
        "ada.ipynb": notebook(**own, why_scale=f"why_scale = {STORY!r}"),
        "bo.ipynb": notebook(**own, why_scale=f"why_scale = {'Well. ' + STORY!r}"),
        "cy.ipynb": Files(SHEET).solution.read_bytes(),
        "di.ipynb": notebook(
            **own, why_scale="why_scale = 'It keeps the spread of scores at one.'"
        ),
    }
    out = tmp_path / "out"
    run, rows = grade(lay_out(tmp_path / "in", files), out)
    assert {(row["status"], float(row["total"])) for row in rows.values()} == {("ok", FULL)}
    said = "\n".join(run.copying)
    assert "word for word: cy." in said and "rare code or prose: ada and bo." in said
    report = (out / "report.html").read_bytes()
    reference, pair = BeautifulSoup(report, "html.parser").find_all(class_="copy")
    assert "the model answer" in reference.text
    left, right = pair.find(class_="sides").find_all("pre")
    assert (left.text, right.text) == (STORY, f"Well. {STORY}")
    assert "shy passengers" in right.find_all("mark")[-1].text and "Well" not in right.mark.text
    with zipfile.ZipFile(out / "feedback.zip") as archive:
        pages = [archive.read(name) for name in archive.namelist()]
    for page in [*pages, *(path.read_bytes() for path in (out / "feedback").iterdir())]:
        assert b"copying" not in page and b"<mark>" not in page

    with monkeypatch.context() as patched:
        patched.delattr(evidence, "find_copying")  # new marks need no new search
        enter(out, [("ada", "why_scale", "1", "")])
        assert "ada and bo" in str(grade(None, out)[0].copying)
    (out / evidence.STORED).write_text("{")
    assert "ada and bo" in str(grade(None, out)[0].copying)
    again = lay_out(tmp_path / "again", {"bo.ipynb": files["di.ipynb"]})
    assert "ada and bo" not in str(grade(again, out)[0].copying)
    (out / evidence.STORED).write_text('{"version": 99}')
    with pytest.raises(CourseError, match="newer version"):
        grade(None, out)
