"""The graded class as the marking page reads it: answers by question, and whole submissions."""

from functools import cached_property
from typing import Any

from course_lib.errors import CourseError
from course_tools.grading.copying.evidence import stored_findings
from course_tools.grading.folder import GradeFolder
from course_tools.grading.intake.submissions import File, Submission
from course_tools.grading.intake.versions import code_of
from course_tools.grading.marking_page.ordering import similar_together
from course_tools.grading.marks.markable import Markable, digest
from course_tools.grading.records import Exercise, Mark, Student
from course_tools.grading.reports.mathematics import with_mathematics
from course_tools.grading.state import Class
from course_tools.grading.students import DOCUMENTS

Json = dict[str, Any]


class GradedClass:
    """One reading of `results.json`. The page knows a student by the digest of their name."""

    def __init__(self, folder: GradeFolder, earlier: "GradedClass | None" = None) -> None:
        results = folder.last_results()
        if results is None:
            raise CourseError(f"{folder.path} has no results.json; run `course grade` first.")
        self.folder, self.results, self.markable = folder, results, Markable(results)
        self.questions = {each.name: each for each in results.exercises() if each.written}
        work = [(name, self.markable.work_of(name)) for name in self.markable.students]
        self.edition = digest(repr([work, results.worksheets]))  # marks do not change it
        is_same = earlier is not None and earlier.edition == self.edition
        self._answers: dict[str, list[Json]] = earlier._answers if earlier and is_same else {}

    def digests(self, question: str) -> dict[str, str]:
        """Of the name of each student who answered, and of their answer."""
        return {
            digest(name): self.markable.aimed(Mark(name, question, None)).answer
            for name, student in self.markable.students.items()
            if student.answered(question)
        }

    def answers(self, exercise: Exercise) -> list[Json]:
        """Each different answer once, with all who gave it, and beside the answers most like it."""
        if exercise.name not in self._answers:
            self._answers[exercise.name] = self._sorted_answers(exercise.name)
        return self._answers[exercise.name]

    def _sorted_answers(self, question: str) -> list[Json]:
        groups: dict[tuple[str, str], Json] = {}
        for id, answer in self.digests(question).items():
            student = self.student(id)
            text = next(result.text for result in student.results if result.name == question)
            # Two students' "see answer.pdf" are not one answer.
            owner = id if DOCUMENTS in text else ""
            pictures = student.pictures.get(question, [])
            new = {"answer": answer, "text": text, "pictures": pictures, "students": {}}
            groups.setdefault((answer, owner), new)["students"][id] = student.student
        found = [groups[key] for key in sorted(groups)]  # so no position gives a name away
        ordered = [found[at] for at in similar_together([each["text"] for each in found])]
        for each in ordered:
            each["html"] = str(with_mathematics(each.pop("text")))
        return ordered

    def student(self, id: str) -> Student:
        if id not in self.markable.by_digest:
            raise CourseError("That student is no longer in this grade folder.")
        return self.markable.students[self.markable.by_digest[id]]

    def roll(self) -> list[Json]:
        """Every submission, in an order that says nothing of the names."""
        rows = [
            {"id": digest(each.student), "names": [each.student, each.known_as]}
            | {"flags": each.open_flags, "total": each.total, "max": each.max}
            for each in self.results.students
        ]
        return sorted(rows, key=lambda row: str(row["id"]))

    def files(self, student: Student) -> list[tuple[int, File, str]]:
        """Each with its attempt's number and its code for `--use`, the latest first."""
        submission = self._submissions.get(student.student)
        if submission is None:
            return []
        attempts = reversed(list(enumerate(submission.attempts, 1)))
        return [(n, file, code_of(submission, file)) for n, each in attempts for file in each.files]

    @cached_property
    def pictures(self) -> set[str]:
        files = (file for each in self._submissions.values() for file in each.files())
        return {name for file in files for names in file.pictures.values() for name in names}

    @cached_property
    def copying(self) -> set[str]:
        """Those whom the report shows beside the solutions, or beside another student."""
        findings = stored_findings(self.folder)
        return findings.students if findings else set()

    @cached_property
    def _submissions(self) -> dict[str, Submission]:
        state = self.folder.load_class()
        return {s.student: s for s in state.submissions} if isinstance(state, Class) else {}
