"""Puts together one student's record: whose work it is, which file counts, and what it earned."""

import re

from msgspec.structs import replace
from pathvalidate import sanitize_filename

from course_kit.checking.data.results import Result
from course_tools.grading.intake.archives import digest_of
from course_tools.grading.intake.roster import Match
from course_tools.grading.intake.submissions import File, Submission
from course_tools.grading.intake.versions import Choice
from course_tools.grading.intake.written import ELSEWHERE, is_sentence
from course_tools.grading.records import Student, Worksheet
from course_tools.grading.running import Grades
from course_tools.grading.wording import counted, listed

POINTER = 12  # an answer of fewer words may only say where the real one is
DOCUMENTS = "[Handed in with it: "  # in a written answer, before the names of those files
_KINDS_OF_DOCUMENT = ("a PDF", "an image", "an Office", "a zip or an Office", "a rich text")


def student_record(
    submission: Submission,
    match: Match,
    choice: Choice,
    worksheets: list[Worksheet],
    grades: Grades,
) -> Student:
    flags = [*match.flags, *choice.flags]
    student = Student(
        submission.student,
        late=choice.late,
        layout=submission.owner.layout,
        id=submission.owner.named.id,
        files={sheet: file.name for sheet, file in choice.files.items()},
        flags=[flag.reason for flag in flags],
        advice=[flag.advice for flag in flags if flag.advice],
        remarks=choice.remarks,
        known_as="; ".join(
            each.name for each in match.people if each.name not in submission.student
        ),
        members=[person.label for person in (*match.people, *match.contested)]
        if match.is_team and match.is_whole
        else [],
    )
    for sheet in (sheet for sheet in worksheets if sheet.name in choice.files):
        file, exercises = choice.files[sheet.name], {each.name: each for each in sheet.exercises}
        graded = grades.of(sheet.name, file)
        for own, found in (
            (student.code, graded.code),
            (student.notes, graded.notes),
            (student.reasons, graded.reasons),
        ):
            own.update((name, text) for name, text in found.items() if name in exercises)
        for result in (replace(each) for each in graded.results if each.name in exercises):
            if exercises[result.name].written:
                _add_writings(student, result, file, _beside(submission, file))
            elif not result.passed:
                _doubt_text_cells(student, result, file, exercises[result.name].kind == "value")
            student.results.append(result)
    return student


def _beside(submission: Submission, file: File) -> list[str]:
    """The documents that came with the notebook, in which a written answer may be."""
    attempt = next(each for each in submission.attempts if any(own is file for own in each.files))
    return [
        other.name
        for other in attempt.files
        if other.status.startswith(_KINDS_OF_DOCUMENT)
        or (re.search(r"(?i)(?<!readme)\.(txt|md)$", other.name) and not other.sheets)
    ]


def _add_writings(student: Student, result: Result, file: File, documents: list[str]) -> None:
    """The marker sees all that may be the answer, wherever in the notebook it is."""
    name = result.name
    first = student.code.get(name, "") if result.status == "failed" else result.text
    texts, pictures = [first] if first else [], file.pictures.get(name, [])
    for text in file.texts.get(name, []):
        is_new = not any(_flat(text) in _flat(known) for known in texts)
        if is_new and (not first or is_sentence(text, 5)):
            texts = [*(known for known in texts if _flat(known) not in _flat(text)), text]
    if not pictures and not is_sentence(" ".join(texts), POINTER):
        elsewhere = [text for text in file.texts.get(ELSEWHERE, []) if is_sentence(text, 5)]
        texts += [f"[Elsewhere in the notebook]\n{text}" for text in elsewhere]
        texts += [f"{DOCUMENTS}{listed(documents, 5)}]"] * bool(documents)
        pictures = file.pictures.get(ELSEWHERE, [])
    if pictures:
        student.pictures[name] = pictures
        texts.append(f"[{counted(len(pictures), 'picture')}]")
    if texts:
        result.status, result.text = "written", "\n\n".join(texts)


def _flat(text: str) -> str:
    return re.sub(r"[\W_]+", "", text)


def _doubt_text_cells(student: Student, result: Result, file: File, is_value: bool) -> None:
    name = result.name
    lacking = re.findall(
        r"name '(\w+)' is not defined", f"{result.message} {student.notes.get(name)}"
    )
    if stranded := [each for each in (name, *lacking) if each in file.stranded]:
        student.reasons[name] = "code in a text cell"
        result.doubt = f"`{stranded[0]}` is defined in a Markdown or raw cell, which does not run."
        student.notes[name] = result.doubt
    elif is_value and name in file.annotated and not result.cases:
        student.reasons[name] = "answer in a text cell"
        result.doubt = f"`{name}` has no value, but there is a text cell below its question."
        student.notes[name] = result.doubt


def name_pages(students: list[Student]) -> None:
    taken: set[str] = set()
    for student in students:
        student.feedback = f"feedback/{free_stem(student.student, taken)}.html"


def free_stem(name: str, taken: set[str]) -> str:
    """Take a file name that is legal, and no one else's, on Windows and macOS too."""
    stem = sanitize_filename(name, "_", "universal", max_len=120) or "_"
    if stem.casefold() in taken:
        stem += f" {digest_of(name.encode())[:8]}"
    taken.add(stem.casefold())
    return stem
