"""Finds a reference's own wording in an answer: its prose, or its code with the same names."""

from collections import Counter
from collections.abc import Sequence

from course_tools.grading.copying.answers import Answers
from course_tools.grading.copying.findings import Finding, Likeness, Side
from course_tools.grading.copying.reading import Reading, Run, amount

# Each is enough by itself. They count only runs that no lesson, starter or hint has.
ENOUGH_PROSE, ENOUGH_COMMENTS, ENOUGH_CODE = 12, 6, 100
LEAST_PROSE, LEAST_CODE = 2, 15  # less than this in one answer is not counted
NEARLY_ALL = 0.9
MOST_FOR_CODE = 0.5  # in one answer, as a statement may fix every name of a long one


def verbatim(names: Sequence[str], exercises: Sequence[Answers]) -> list[Finding]:
    found = [Finding([name], 0, []) for name in names]
    for answers in exercises:
        judged: dict[str, tuple[float, Side, Side] | None] = {}
        for finding, text, reading in zip(found, answers.texts, answers.readings, strict=True):
            if text not in judged:
                judged[text] = _nearest(answers, text, reading)
            if nearest := judged[text]:
                strength, own, theirs = nearest
                own = Side(finding.students[0], text, own.shared, own.is_code)
                finding.strength += strength
                finding.likenesses.append(Likeness(answers.exercise.name, own, theirs))
    return sorted((each for each in found if each.strength >= 1), key=lambda each: -each.strength)


def _nearest(answers: Answers, text: str, own: Reading) -> tuple[float, Side, Side] | None:
    course = answers.course
    code: frozenset[Run] = own.exact.runs - course.given if answers.has_logic else frozenset()
    prose = own.prose.runs - course.given
    votes = Counter(each for run in code | prose for each in course.references.get(run, ()))
    if not votes:
        return None
    reference = max(votes, key=lambda each: (votes[each], each.label, each.text))
    theirs = reference.reading
    same_code, same_prose = code & theirs.exact.runs, prose & theirs.prose.runs
    words = amount(same_prose) if len(same_prose) >= LEAST_PROSE else 0
    strength = words / (ENOUGH_COMMENTS if answers.is_code else ENOUGH_PROSE)
    if len(same_code) >= max(LEAST_CODE, NEARLY_ALL * len(code)):
        strength += min(len(same_code) / ENOUGH_CODE, MOST_FOR_CODE)
    if not strength:
        return None

    def marked(reading: Reading) -> list[tuple[int, int]]:
        return reading.exact.stretches(same_code) + reading.prose.stretches(same_prose)

    return (
        strength,
        Side("", text, marked(own), answers.is_code),
        Side(reference.label, reference.text, marked(theirs), reference.is_code),
    )
