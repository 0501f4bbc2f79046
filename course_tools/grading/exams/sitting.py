"""An exam in a grade folder: whose paper each submission must answer, and whether it does."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec.structs import replace

from course_lib.errors import CourseError
from course_tools.grading.assignment import Assignment
from course_tools.grading.exams.borrowed import Papers
from course_tools.grading.exams.judging import PaperGrades, as_worksheet
from course_tools.grading.exams.reading import PaperReader
from course_tools.grading.exams.record import RECORD, SHEET, Exam, Paper, read_exam
from course_tools.grading.exams.roll import Roll
from course_tools.grading.folder import GradeFolder
from course_tools.grading.intake.archives import has_changed
from course_tools.grading.intake.identities import Suspects
from course_tools.grading.intake.owners import Flag
from course_tools.grading.intake.roster import Match
from course_tools.grading.intake.submissions import File, Submission
from course_tools.grading.records import ANOTHERS_PAPER, Student
from course_tools.grading.state import Class, KeptExam
from course_tools.grading.wording import Say, listed, number


def open_sitting(
    given: Path | None, folder: GradeFolder, state: Class, assignment: Assignment, say: Say
) -> "Sitting | None":
    """The exam in the folder `given`, or else the copy that the grade folder keeps, if any."""
    exam = read_exam(folder.kept_path(state.exam.digest)) if state.exam else None
    if given:
        path = given if given.name == RECORD else given / RECORD
        kept, exam = exam, read_exam(path)
        if assignment.sheets.keys() - {SHEET}:
            raise CourseError(f"{folder.path} grades worksheets. Give the exam another --out.")
        if kept and kept.identity != exam.identity:
            raise CourseError(f"{folder.path} grades another exam. Give this one another --out.")
        state.exam = KeptExam(str(path.parent.resolve()), folder.keep(path.read_bytes()))
    elif state.exam and has_changed(Path(state.exam.folder, RECORD), state.exam.digest):
        say(f"{state.exam.folder} has changed. To grade by it as it is now, give --exam.")
    if exam is None:
        return None
    if {*state.worksheets} - {SHEET}:
        raise CourseError("An exam has no worksheets to choose from; leave out --worksheet.")
    state.worksheets, assignment.sheets = [SHEET], as_worksheet(exam)
    return Sitting(exam, folder, state)


class Sitting:
    def __init__(self, exam: Exam, folder: GradeFolder, state: Class) -> None:
        self.exam, self.folder, self.state = exam, folder, state
        self.roll, self.others = Roll(exam.papers), Papers(exam)
        self.papers: dict[str, Paper] = {}  # by submission
        self.owners: dict[int, Paper] = {}  # by the identity of each of its files
        self.advice: dict[str, Flag] = {}  # for those who have no paper
        self.grades = PaperGrades(folder, state.limits, exam, lambda file: self.owners[id(file)])

    @property
    def secrets(self) -> list[Path]:
        """What students' code must not read."""
        return [Path(self.state.exam.folder)] if self.state.exam else []

    def reader(self) -> PaperReader:
        return PaperReader({}, (), self.state.file_limits, self.folder.keep, self.exam, self.roll)

    def clears(self, suspects: Suspects) -> bool:
        """Rows with names alike are different people if the roster has each of them."""
        found = [self.roll.find(each.owner.named, each.owner.layout) for each in suspects[0]]
        return len({papers[0].code for papers in found if len(papers) == 1}) == len(found)

    def seat(self, matches: dict[str, Match], say: Say) -> list[Submission]:
        """The submissions as they are to be graded. Without a paper of one's own, nothing is."""
        seated, claims = [], defaultdict(list)
        for each in self.state.submissions:
            match = matches[each.student]
            people = () if match.is_team else (*match.people, *match.contested)
            found = self.roll.find(each.owner.named, each.owner.layout, people)
            if len(found) != 1:
                seated.append(self._without_a_paper(each, found))
                continue
            seated.append(_with_files(each, self._if_of_this_exam))
            self.papers[each.student] = found[0]
            self.owners |= dict.fromkeys(map(id, each.files()), found[0])
            claims[found[0].code].append(each.student)
        for code, students in claims.items():
            whose = self.roll.by_code[code].person.label
            advice = f"{listed(students)} each count for {whose}; drop one with --forget."
            for student in students if len(students) > 1 else ():
                matches[student].flags.append(Flag("two submissions for one student", advice))
        if absent := [paper.person.label for paper in self.exam.papers if paper.code not in claims]:
            say(f"On the exam's roster, with nothing handed in: {listed(absent)}.")
        return seated

    def _if_of_this_exam(self, file: File) -> File:
        if not file.papers or self.roll.papers_in(file):
            return file
        problem = f"{file.name} is the paper {file.papers[0]}, which is not one of this exam's."
        return _ungraded(file, "another exam's paper", problem)

    def _without_a_paper(self, submission: Submission, namesakes: list[Paper]) -> Submission:
        reason = "several on the exam's roster" if namesakes else "not on the exam's roster"
        papers = [paper for file in submission.files() for paper in self.roll.papers_in(file)]
        advice = f"The name fits {_names(namesakes)}. " * bool(namesakes)
        advice += f"It is on the paper of {_names(papers[-1:])}. " * bool(papers)
        advice += (
            "A --gradebook may tell who this is. If they joined later, give --exam again. If the "
            "roster has another name for them, put this one there under `username`, run "
            "`course exam` again, and give --exam."
        )
        self.advice[submission.student] = Flag(reason, advice)
        problem = "It is not known which paper is this student's."
        return _with_files(submission, lambda file: _ungraded(file, reason, problem))

    def complete(self, student: Student, file: File | None) -> None:
        """Add the student's own questions, and what is odd about the file that counts."""
        flags = [self.advice[student.student]] if student.student in self.advice else []
        if paper := self.papers.get(student.student):
            for question, variant in self.exam.variants(paper):
                student.questions[question.name] = variant.markdown
                student.worked[question.name] = variant.worked
            flags += self._borrowed(file, paper) if file else ()
        if any(flag.reason == ANOTHERS_PAPER for flag in flags):
            student.remarks.append(
                "This is another student's paper, with other numbers than yours."
            )
        student.flags += [flag.reason for flag in flags if flag.reason not in student.flags]
        student.advice += [flag.advice for flag in flags]

    def _borrowed(self, file: File, own: Paper) -> Iterator[Flag]:
        counting = [each for each in self.exam.questions if each.name not in self.state.dropped]
        others = [paper for paper in self.roll.papers_in(file) if paper is not own]
        for other in others[:1]:
            results = self.grades.on(file, other).results
            score = sum(results[question.number - 1].score for question in counting)
            advice = (
                f"This is the paper of {_names(others)}. It was graded as the student's own; on "
                f"that paper, it would earn {number(score)}. If it was handed to them by mistake, "
                "enter that as their total."
            )
            yield Flag(ANOTHERS_PAPER, advice)
        results = self.grades.on(file, own).results
        wrong = [
            (question, self.grades.answers(file, question))
            for question in self.exam.questions
            if (result := results[question.number - 1]).status == "failed" and not result.mistakes
        ]
        sources = self.others.sources(own, wrong) if wrong else []
        said = [
            f"Wrong here, and right on the paper of {paper.person.label}: {listed(variables)}."
            for paper, variables in sources
            if paper not in others
        ]
        if said:
            yield Flag("answers to another student's paper", " ".join(said[:3]))


def _with_files(submission: Submission, change: Callable[[File], File]) -> Submission:
    attempts = [replace(each, files=[*map(change, each.files)]) for each in submission.attempts]
    return replace(submission, attempts=attempts)


def _ungraded(file: File, status: str, problem: str) -> File:
    return replace(file, sheets=[], status=status, problem=problem, damaged=True)


def _names(papers: list[Paper]) -> str:
    return listed([paper.person.label for paper in papers], 3)
