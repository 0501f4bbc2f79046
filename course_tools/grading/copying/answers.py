"""A class's answers to one exercise, ready to be compared."""

from dataclasses import dataclass

from course_tools.grading.copying.course_text import CourseText
from course_tools.grading.copying.reading import Reading, read
from course_tools.grading.records import Exercise, Student

LONGEST = 20_000  # characters of an answer that are compared


@dataclass
class Answers:
    exercise: Exercise
    course: CourseText
    texts: list[str]  # one for each student, which may be empty

    def __post_init__(self) -> None:
        self.is_code = not self.exercise.written
        self.has_logic = self.exercise.kind in ("function", "module")  # right numbers are all alike
        known = {text: read(text, is_code=self.is_code) for text in set(self.texts)}
        self.readings: list[Reading] = [known[text] for text in self.texts]


def text_of(student: Student, exercise: Exercise) -> str:
    result = student.result(exercise.name)
    text = result.text if result and exercise.written else student.code.get(exercise.name, "")
    return text[:LONGEST]
