"""Every family, on 500 seeds.

Each seed is judged with one of the family's mistakes, in turn. `EVERY_MISTAKE=1` tries them all.
"""

import os
import re
from itertools import combinations

import numpy as np
import pytest

from course_kit.checking.data.results import Result
from course_kit.questions import families, judge, select, topics
from course_tools.bootstrap import ROOT
from tests.kit.questions.fingerprints import fingerprint, stored
from tests.kit.questions.solvers import SOLVERS, solve
from tests.kit.questions.students import answers_of
from tests.notebooks.links import _anchors


@pytest.fixture(scope="module", params=families())
def family(request):
    return families()[request.param]


@pytest.fixture(scope="module")
def variants(request, family):
    return [family.draw(seed) for seed in range(20 if request.config.getoption("quick") else 500)]


def slips(variant):
    return [(part.name, mistake.id) for part in variant.parts for mistake in part.mistakes]


def test_the_answers_equal_an_independent_calculation_from_the_printed_numbers(family, variants):
    for variant in variants:
        for part, solved in zip(variant.parts, solve(family.name, variant.markdown), strict=True):
            gap = np.abs(np.asarray(solved, float) - part.value).max()
            assert np.shape(solved) == np.shape(part.value)
            assert gap <= part.tolerance / 100 + 1e-9, (variant.seed, part.name)


def test_no_answer_could_match_two_of_a_parts_values(variants):
    for variant in variants:
        for part in variant.parts:
            values = [part.value, *(mistake.value for mistake in part.mistakes)]
            assert len(values) > 1
            for a, b in combinations(map(np.ravel, values), 2):
                assert a.size != b.size or abs(a - b).max() > 2 * part.tolerance, variant.seed


def test_a_mistake_is_named_and_costs_only_its_own_part(variants):
    for variant in variants:
        every = slips(variant)
        in_turn = [every[variant.seed % len(every)]]
        for part, mistake in every if os.environ.get("EVERY_MISTAKE") else in_turn:
            result = judge(variant, answers_of(variant, {part: mistake}))
            assert result.mistakes == (mistake,), (variant.seed, part)
            assert [case.name for case in result.cases if not case.passed] == [part]
            assert result.score == variant.points - 1


def test_right_answers_pass_even_when_worked_from_rounded_ones(variants):
    for variant in variants[:50]:
        assert judge(variant, variant.answers).message == "Right."
        assert judge(variant, answers_of(variant)).message == "Right."


def test_variants_ask_for_the_same_work_with_other_numbers(variants):
    def outline(variant):
        words = re.sub(r"`.*?`|first|second", "", variant.markdown, flags=re.S)
        return re.sub(r"[-{}.,\d]", "", words), variant.forms, slips(variant)

    assert all(outline(variant) == outline(variants[0]) for variant in variants)
    assert len({variant.markdown for variant in variants}) >= 0.98 * len(variants)


def test_the_text_is_cleanly_set(variants):
    for variant in variants:
        assert all(part.working for part in variant.parts)
        for text in (variant.markdown, variant.worked):
            assert text.count("$") % 2 == text.count("`") % 2 == 0
            assert text.count("{") == text.count("}")
            assert not re.search(r"np\.(int|float)|\.\d{7}|-0(?![.\d])|[\0-\t\v-\x1f]", text), text


def test_feedback_links_to_a_section_of_the_lesson(family):
    mistakes = [mistake for part in family.draw(0).parts for mistake in part.mistakes]
    for section in {family.section, *(each.section for each in mistakes if each.section)}:
        link = Result("", "failed", 0, 1, "", sheet=family.lesson, section=section).link
        path, _, anchor = link.partition("#")
        assert anchor in _anchors((ROOT / "exercises" / path).resolve())


def test_a_seed_gives_the_question_that_it_always_gave(family):
    """After a deliberate change, run `python -m tests.kit.questions.fingerprints`."""
    assert fingerprint(family) == stored()[family.name]


def test_both_parts_of_the_course_have_questions_and_the_docs_list_them():
    assert SOLVERS.keys() == stored().keys() == families().keys()
    assert all(select(lesson) for lesson in [*range(6), *range(7, 13), *range(15, 24)])
    page = (ROOT / "docs" / "questions.md").read_text(encoding="utf-8")
    listed = re.findall(r"^\| (\w+) \| `(\w+)` \| (\d\d) \| (.+) \| (\d+) \| (\d+) \|$", page, re.M)
    assert listed == [
        (topic, each.name, each.lesson[:2], each.title, f"{each.draw(0).points}", f"{each.minutes}")
        for topic, found in topics().items()
        for each in found
    ]
