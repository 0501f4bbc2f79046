"""Guides, starters and solutions as a student asks for them, against the authors' sources."""

import pytest
from IPython.core.interactiveshell import InteractiveShell

from course_kit import check, hint, restore_starter, show_guide, show_solution
from course_kit.checking import notebook
from course_kit.self_study.answers import read_answer
from course_kit.self_study.cards import guide_card, solution_card
from course_kit.self_study.differences import compare_code
from course_kit.self_study.guides import Item, split_guide
from course_tools.authoring.sheets import guide_of, load_source
from course_tools.catalogue import sheet_names

EXERCISES = {e.name: e for sheet in sheet_names() for e in load_source(sheet).exercises}
WRITTEN = [name for name, exercise in EXERCISES.items() if exercise.kind == "written"]
ATTEMPT = (
    "Bigger vectors add up more terms, so the scores spread out and one key takes nearly "
    "everything. Then gradients are tiny."
)


@pytest.fixture
def run(capsys):
    """Runs cells in IPython, and gives what the last one printed."""
    shell = InteractiveShell.instance()
    notebook.last_hint_asked.clear()

    def cells(*sources):
        for source in ["from course_kit import *", *sources]:
            capsys.readouterr()
            shell.run_cell(source).raise_error()
        return capsys.readouterr().out

    yield cells
    shell.reset()
    shell.restore_sys_module_state()
    InteractiveShell.clear_instance()


def solution(run, name, *cells):
    return run(*cells, f"hint({name!r}, 3)", f"show_solution({name!r})")


def differences(printed):
    lines = printed.partition("only in the solution.\n")[2].splitlines()
    return [line[0] + line[1:].strip() for line in lines if line[0] != " "]


@pytest.mark.parametrize("sheet", sheet_names())
def test_the_built_notebooks_give_what_the_sources_say(sheet):
    source = load_source(sheet)
    answers = [read_answer(notebook.find_key(exercise.name)) for exercise in source.exercises]
    for exercise, answer in zip(source.exercises, answers, strict=True):
        assert answer.code == exercise.solution
        assert answer.guide == (guide_of(exercise) if exercise.kind == "written" else "")
    notes = [cell.text for cell in source.cells if cell.tag == "solution" and not cell.is_code]
    assert "".join(answer.explanation for answer in answers) == "".join(f"{n}\n\n" for n in notes)


@pytest.mark.parametrize("sheet", sheet_names())
def test_every_starter_and_solution_is_recognised(run, sheet):
    source = load_source(sheet)
    run(*source.sheet().given)
    for exercise in source.exercises:
        untouched = solution(run, exercise.name, exercise.starter)
        assert any(words in untouched for words in ("no answer yet", "as given", "Nothing yet"))
        solved = solution(run, exercise.name, exercise.solution)
        assert any(words in solved for words in ("is the same", "Yours agrees", "One good answer"))


@pytest.mark.parametrize("name", WRITTEN)
def test_a_guides_items_add_up_and_its_model_answer_opens_it(run, name):
    exercise = EXERCISES[name]
    items = [part for part in split_guide(guide_of(exercise)) if isinstance(part, Item)]
    assert sum(item.points for item in items) == exercise.points
    assert run(exercise.solution, f"show_guide({name!r})").count("[ ] ") == len(items)


@pytest.mark.parametrize(
    ("answer", "missing"),
    [
        (None, "Write your answer in `why_scale`"),
        ("\nWrite your answer here.\n", "Write your answer in `why_scale`"),
        (3, "should be text"),
        ("Write your answer here. I do not know", "at least 18 words, and yours has 4"),
        ("blah blah idk " * 20, "repeats itself"),
        (EXERCISES["why_scale"].question, "or the question"),
    ],
)
def test_no_attempt_opens_no_guide(capsys, answer, missing):
    show_guide("why_scale", answer)
    printed = capsys.readouterr().out
    assert missing in printed and "variance" not in printed


def test_an_attempt_in_chinese_opens_the_guide(capsys):
    text = "维度越大点积的方差就越大，分数之间的差距也随之变大，几乎所有权重都集中在一个键上。"
    show_guide("why_scale", text)
    assert "variance" in capsys.readouterr().out


def test_a_free_form_guide_is_shown_and_markup_stays_text():
    key = notebook.find_key("why_scale")
    parts = split_guide("A point for *each* of:\n\n- $a<b$\n- <script>")
    text, html = guide_card(key, "<img src=x>", parts)
    assert "- $a<b$" in text and "<em>each</em>" in html and "$a&lt;b$" in html
    assert "<script" not in html and "<img" not in html and "<input" not in html


def test_a_guide_keeps_its_order_and_loses_no_words():
    guide = "First.\n\n- (1.5 points) One\n  two.\n* (1 point) Three.\n- Four.\n\nLast."
    expected = ["First.", Item(1.5, "One\ntwo."), Item(1, "Three."), "- Four.\n\nLast."]
    assert split_guide(guide) == expected


def test_the_solution_waits_for_that_exercises_third_hint(run):
    asked = 'hint("softmax"); hint("softmax", 2); hint("softmax", 4); hint("attention", 3)'
    printed = run(asked, 'show_solution("softmax")')
    assert 'hint("softmax", 3)' in printed and "np.exp" not in printed
    assert "np.exp" in solution(run, "softmax")


def test_only_the_code_that_differs_is_marked(run):
    mine = (
        "def softmax(x,axis = -1):\n  'Mine.'\n  shifted=x-x.max()  # safe\n\n"
        "  exponentials = np.exp(\n    shifted)\n"
        "  return exponentials/exponentials.sum(axis=axis,keepdims=True)\n"
    )
    assert differences(solution(run, "softmax", f"other = 1\n{mine}")) == [
        "-shifted = x - x.max()",
        "+shifted = x - x.max(axis=axis, keepdims=True)",
    ]


def test_a_class_is_compared_as_it_was_last_defined(run):
    right = EXERCISES["Dense"].solution
    given = load_source("06_torch_basics").sheet().given
    printed = solution(run, "Dense", *given, right, f"{right}\n\n    def extra(self): return 1")
    assert differences(printed) == ["-def extra(self):", "-return 1"]


@pytest.mark.parametrize(
    "cell",
    ["exec('def softmax(x): return x')", "softmax = lambda x: x", "softmax = len", "softmax = 1"],
)
def test_code_that_cannot_be_found_is_not_guessed(run, cell):
    printed = solution(run, "softmax", "def softmax(x): return 0", cell)
    assert "cannot be found" in printed and "np.exp" in printed and not differences(printed)


def test_values_are_compared_within_their_tolerance(run):
    mine = 'one_query = {"scores": [4, 2, 0], "weights": (0.67, 0.24, 0.09)}'
    assert differences(solution(run, "one_query", mine)) == [
        '-"scores": [4, 2, 0]',
        '+"scores": [2, 1, 0]',
        '-"output": None',
        '+"output": [7.013, 2.627]',
    ]
    assert "should be a dict" in solution(run, "one_query", "one_query = 3")
    assert "Yours agrees" in solution(run, "flat_map_causes", "flat_map_causes = 'D, B'")
    assert len(differences(solution(run, "flat_map_causes", "flat_map_causes = 'a'"))) == 2


def test_a_students_code_stays_text():
    def softmax(x):
        return "<img src=x>"

    key = notebook.find_key("softmax")
    answer = read_answer(key)
    html = solution_card("softmax", answer, compare_code(key, softmax, answer.code))[1]
    assert "&lt;img" in html and "<img" not in html


def test_the_starter_is_printed_and_replaces_nothing(run):
    printed = run("softmax = 'mine'", 'restore_starter("softmax"); print(softmax)')
    assert printed.endswith(f"{EXERCISES['softmax'].starter}\nmine\n")


@pytest.mark.parametrize("call", [show_guide, show_solution, restore_starter])
def test_a_wrong_name_is_explained(capsys, call):
    call("sofmax")
    call(len)
    printed = capsys.readouterr().out
    assert "Did you mean `softmax`?" in printed and f"in quotes: `{call.__name__}(" in printed


def test_the_calls_that_the_cards_offer_work(capsys):
    check("why_scale", ATTEMPT)
    hint("why_scale", 3)
    printed = capsys.readouterr().out.replace("`.", "")
    offered = [line[line.index("from c") :] for line in printed.splitlines() if "from c" in line]
    for line in offered:
        exec(line, {"why_scale": ATTEMPT})
    printed = capsys.readouterr().out
    assert printed.count("Marking guide for") == 2
    assert "The starter of" in printed and "One good answer" in printed
