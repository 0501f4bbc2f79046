"""Questions whose numbers change with a seed, for `practice` and for exams.

    chosen = select("counting")                # families, by topic, name or lesson
    chosen += load_families(Path("mine.py"))   # an instructor's own
    variant = chosen[0].draw("any seed")       # the same on every machine
    variant.markdown, variant.forms            # all that a paper may hold
    form_problems(variant.forms, answers)      # needs no right value
    judge(variant, answers)                    # a `Result`, with follow-through

`answers` is a dict by the parts' names. docs/questions.md says how to write a family.
"""

from course_kit.questions.forms import Form, form_problems, read_answers
from course_kit.questions.judging import judge
from course_kit.questions.private import load_families
from course_kit.questions.question import Part, Question
from course_kit.questions.registry import families, select, topics
from course_kit.questions.rng import Rng
from course_kit.questions.variants import Family, Variant, family

__all__ = [
    "Family",
    "Form",
    "Part",
    "Question",
    "Rng",
    "Variant",
    "families",
    "family",
    "form_problems",
    "judge",
    "load_families",
    "read_answers",
    "select",
    "topics",
]
