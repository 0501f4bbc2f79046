"""An instructor's own file of families."""

import pytest

from course_kit.questions import judge, load_families, select
from course_lib.errors import CourseError

SOURCE = """from course_kit.questions import Question, family


@family("Café layer", topic="mine")
def layer(rng):
    a, b = rng.sample(range(10, 900), 2)
    question = Question(rf"A layer is ${a} \\times {b}$.")
    part = question.ask("total", "How many parameters?", a * b + b)
    part.mistake("no_bias", "The bias is missing.", a * b)
    return question
"""
ASK = '    part = question.ask("total", "How many parameters?", a * b + b)\n'


def loaded(tmp_path, source=SOURCE, encoding="utf-8"):
    (tmp_path / "mine.py").write_bytes(source.encode(encoding))
    return load_families(tmp_path / "mine.py")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_private_family_is_chosen_drawn_and_judged_like_any_other(tmp_path, encoding):
    (mine,) = select("mine", loaded(tmp_path, SOURCE.replace("\n", "\r\n"), encoding))
    variant = mine.draw("ada")
    a, b = map(int, variant.statement.split("$")[1].split(r"\times"))
    assert mine.title == "Café layer"
    assert judge(variant, f"{a * b + b:,}").passed
    assert judge(variant, {"total": a * b}).mistake == "no_bias"


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("def layer(rng):", "def layer(rng)", "line 5: This is not valid Python"),
        ("a * b + b", "a * c", "line 8, family layer: NameError: name 'c'"),
        ("from course_kit.questions", "from questions", "line 1: ModuleNotFoundError"),
        ('@family("Café layer", topic="mine")\n', "", "defines no family"),
        ('("Café layer", topic="mine")', "", "starts with its title"),
        ('topic="mine"', 'lesson="9"', "`lesson=` must be the name of a lesson"),
        ('topic="mine"', 'lesson="10_nanochat", section="One numbers"', 'no section called "One n'),
        ('topic="mine"', 'minutes="five"', "`minutes=` must be a whole number"),
        ('topic="mine"', "topic=3", "`topic=` must be text"),
        ("def layer", "def kv_cache", "own families or topics has this name"),
        ("    return question\n", f"    return question\n{SOURCE}", "Two functions have this name"),
        ("    return question\n", "", "must end by returning its `Question`"),
        ("a * b + b", "a / 7", 'line 8, family layer: Part "total" is not an exact whole number'),
        ("a * b + b", '"ten"', "must be a number"),
        ("a * b + b", "lambda width: width", 'reads "width", which is not an earlier part'),
        ("a * b + b", "a * b", '"no_bias" cannot be told from the right value'),
        ("a * b)", 'a * b, after="typo")', "not the id of an earlier part's mistake"),
        ("a * b)", "[a, b])", "unlike the right value"),
        (ASK, ASK * 2, "needs a name of its own"),
        ("a * b + b", "a * b + b, points=a", "variants differ in their parts, points or forms"),
        ("rng.sample", "__import__('random').sample", "Draw every random number from `rng`"),
        ("rng.sample(range(10, 900), 2)", "3, 4", "Every seed gives the same question"),
        ("range(10, 900)", "{10, 20, 30}", "draw from a list"),
        ('rf"A', 'r"A', "read the same and have different answers"),
        ('rf"A', 'f"A', "Write LaTeX in a raw one"),
    ],
)
def test_a_fault_is_told_with_its_file_and_cause(tmp_path, old, new, said):
    with pytest.raises(CourseError) as caught:
        loaded(tmp_path, SOURCE.replace(old, new))
    assert str(caught.value).startswith(str(tmp_path / "mine.py"))
    assert said in str(caught.value)


def test_a_fault_on_a_rare_seed_is_told_when_it_comes(tmp_path):
    (mine,) = loaded(tmp_path, SOURCE.replace("a * b + b", "a * b + b + 0 // (a - 500)"))
    with pytest.raises(CourseError, match="line 8, family layer: ZeroDivisionError"):
        [mine.draw(seed) for seed in range(10_000)]


def test_a_missing_file_and_a_notebook_are_told_so(tmp_path):
    with pytest.raises(CourseError, match="cannot be read"):
        load_families(tmp_path / "absent.py")
    (tmp_path / "mine.ipynb").write_text('{"cells": [{"execution_count": null}]}')
    with pytest.raises(CourseError, match="is a notebook"):
        load_families(tmp_path / "mine.ipynb")


def test_an_old_encoding_is_not_guessed(tmp_path):
    with pytest.raises(CourseError, match="Save it as UTF-8"):
        loaded(tmp_path, encoding="cp1252")


def test_a_family_that_the_file_only_imports_is_not_one_of_its_own(tmp_path):
    source = f"from course_kit.questions.bank.memory import kv_cache\n{SOURCE}"
    assert [each.name for each in loaded(tmp_path, source)] == ["layer"]
