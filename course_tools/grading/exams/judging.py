"""Grades papers in two steps: the sandbox finds each answer's value, and then that is judged.

The first step knows nothing of whose paper it is, so no worker is ever near a right value.
"""

from collections.abc import Callable
from typing import Any

from course_kit.checking.data.keys import FORMAT, WHOLE, Case, Expected, Key, Probe, Sheet
from course_kit.checking.data.plain import Opaque, unpack
from course_kit.checking.data.results import Result
from course_kit.questions import Variant, judge, read_answers
from course_tools.grading.exams.notebooks import IMPORT
from course_tools.grading.exams.record import SHEET, Exam, Paper, Question
from course_tools.grading.folder import GradeFolder
from course_tools.grading.intake.submissions import Course, File
from course_tools.grading.running import Grades
from course_tools.sandbox.coordinator.doubts import Doubt
from course_tools.sandbox.limits import Limits
from course_tools.sandbox.work import Graded


def as_worksheet(exam: Exam) -> Course:
    """As the marks and the reports see it, with an exercise for each question."""
    keys = [
        Key(SHEET, Probe(each.name, "value", ""), each.points, [], each.section, each.title)
        for each in exam.questions
    ]
    return {SHEET: (Sheet(FORMAT, SHEET, exam.title, [key.name for key in keys], [], []), keys)}


def _as_variables(exam: Exam) -> Course:
    """As the sandbox sees it. No value is right, so it reports all that may have gone wrong."""
    names = [name for question in exam.questions for name in question.variables.values()]
    probes = [Probe(name, "value", f"{name} = None", [Case(WHOLE)]) for name in names]
    unknown = [Expected(WHOLE, Opaque("not known here"), 0)]
    keys = [Key(SHEET, probe, {WHOLE: 1}, [], "", expected=unknown) for probe in probes]
    checks = [f'paper.check("q{question.number}")' for question in exam.questions]
    sheet = Sheet(FORMAT, SHEET, exam.title, names, [], [IMPORT, *checks, "paper.check()"])
    return {SHEET: (sheet, keys)}


class PaperGrades(Grades):
    wants_values = True

    def __init__(
        self, folder: GradeFolder, limits: Limits, exam: Exam, owner: Callable[[File], Paper]
    ) -> None:
        super().__init__(folder, _as_variables(exam), limits)
        self.exam, self.owner = exam, owner
        self.judged: dict[tuple[int, str], Graded] = {}

    def of(self, sheet: str, file: File) -> Graded:
        return self.on(file, self.owner(file))

    def on(self, file: File, paper: Paper) -> Graded:
        """The file's answers, as answers to this paper."""
        if (id(file), paper.code) not in self.judged:
            found = super().of(SHEET, file)
            graded = self.judged[id(file), paper.code] = Graded(found.id, [], {}, {})
            for question in self.exam.questions:
                self._add(graded, question, paper, found, question.name in file.annotated)
        return self.judged[id(file), paper.code]

    def answers(self, file: File, question: Question) -> dict[str, Any]:
        return _answers(question, super().of(SHEET, file))

    def _add(
        self, graded: Graded, question: Question, paper: Paper, found: Graded, has_text: bool
    ) -> None:
        name, variables, answers = question.name, question.variables, _answers(question, found)
        variant, is_complete = self.exam.stored(question, paper), True
        result = judge(variant, answers, name)
        if result.status == "failed":  # only then is there a mistake to name, or to follow
            if redrawn := self.exam.redrawn(question, paper):
                variant, result = redrawn, judge(redrawn, answers, name)
            is_complete = redrawn is not None
        result.sheet, result.lesson = SHEET, question.lesson
        result.section = result.section if question.lesson else ""
        own = [each for each in found.results if each.name in variables.values()]
        errors = [each.message for each in own if each.status == "failed" and not each.cases]
        if result.status == "not_attempted":
            result.message = "" if errors else "Not attempted."
        if errors:
            said = result.message.replace("is still blank", "has no value")
            result.status, result.message = "failed", " ".join([said, *errors]).strip()
        graded.results.append(result)
        for into, texts, gap in ((graded.code, found.code, "\n"), (graded.notes, found.notes, " ")):
            if text := gap.join(dict.fromkeys(texts[v] for v in variables.values() if v in texts)):
                into[name] = text
        if result.passed:
            return
        values, problems = read_answers(question.forms, answers)
        doubts = [Doubt(found.reasons[r.name], r.doubt) for r in own if r.name in found.reasons]
        doubts += [Doubt("does not run", error) for error in errors]
        doubts += [Doubt("cannot be read", f"They were told: {p}") for p in problems.values()]
        if has_text and len(values) < len(variables):
            sentence = f"A part of `{name}` is blank, but the student has written something there."
            doubts.append(Doubt("answer in a text cell", sentence))
        doubts += _replaced(variant, question, found, result)
        if not is_complete:
            sentence = (
                f"The stored code of `{name}` does not give the same question here, so only its "
                "right values were used. A part that follows from a wrong one may be owed points."
            )
            doubts += [Doubt("no follow-through", sentence)] * (len(variables) > 1)
        if doubts:
            graded.reasons[name], result.doubt = doubts[0]


def _answers(question: Question, found: Graded) -> dict[str, Any]:
    last = {part: found.values.get(name, [None])[-1] for part, name in question.variables.items()}
    return {part: unpack(value) for part, value in last.items()}


def _replaced(variant: Variant, question: Question, found: Graded, result: Result) -> list[Doubt]:
    answers = _answers(question, found)
    return [
        Doubt(
            "redefined later",
            f"`{name}` earned more until a later line changed it. The later value was graded.",
        )
        for part, name in question.variables.items()
        for old in found.values.get(name, [])[:-1]
        if judge(variant, answers | {part: unpack(old)}).score > result.score
    ]
