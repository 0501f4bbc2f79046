"""The course's own text: what students were given, and the references that they were not."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from pathlib import Path

import course_lib
from course_kit.checking.data.keys import Key, Sheet
from course_tools.authoring.exercise import Written
from course_tools.authoring.sheets import load_source
from course_tools.catalogue import Files, lesson_names
from course_tools.grading.copying.reading import Reading, Run, read
from course_tools.grading.intake.notebook_files import read_notebook

Texts = tuple[str, ...]
LIBRARY = Path(course_lib.__path__[0])


@dataclass(eq=False)
class Reference:
    label: str
    text: str
    is_code: bool

    @cached_property
    def reading(self) -> Reading:
        return read(self.text, is_code=self.is_code)


@dataclass
class CourseText:
    """As runs of tokens. Those of code and of prose differ in length, so they share a set."""

    given: set[Run] = field(default_factory=set)  # in a lesson so far, the worksheet or a hint
    usual: set[Run] = field(default_factory=set)  # shapes and prose from anywhere in the course
    references: dict[Run, list[Reference]] = field(default_factory=lambda: defaultdict(list))

    def add_given(self, text: str, *, is_code: bool) -> None:
        """Prose may quote code, and code may be commented out, so each is read both ways."""
        as_code, as_prose = read(text, is_code=True), read(text, is_code=False)
        self.given |= as_code.exact.runs | as_code.prose.runs | as_prose.prose.runs
        self.usual |= as_code.prose.runs | as_prose.prose.runs
        if is_code:
            self.given |= as_code.shape.runs
            self.usual |= as_code.shape.runs

    def add_usual(self, reading: Reading) -> None:
        self.usual |= reading.shape.runs | reading.prose.runs

    def add_references(self, references: Iterable[Reference]) -> None:
        """After all that was given, which is no evidence though a reference has it too."""
        for reference in references:
            self.add_usual(reading := reference.reading)
            for run in (reading.exact.runs | reading.prose.runs) - self.given:
                self.references[run].append(reference)


def course_text(sheet: Sheet, keys: list[Key]) -> CourseText:
    code = (*sheet.given, *sheet.demonstrations, *(key.probe.starter for key in keys))
    prose = (t for k in keys for t in (k.question, *k.hints, *(m.message for m in k.mistakes)))
    return _course_text(sheet.name, code, (*prose,), (*(key.guide for key in keys if key.guide),))


@lru_cache(maxsize=2)
def _course_text(name: str, starters: Texts, statements: Texts, guides: Texts) -> CourseText:
    text = CourseText()
    for lesson in map(_lesson, _lessons_up_to(name)):
        text.given |= lesson.given
        text.usual |= lesson.usual
    for code in starters:
        text.add_given(code, is_code=True)
    for prose in statements:
        text.add_given(prose, is_code=False)
    references = [Reference("the marking guide", guide, False) for guide in guides]
    if Files(name).sheet_source.exists():  # a folder keeps a sheet that has been removed
        source = load_source(name)
        for cell in source.cells:
            if cell.tag != "solution":
                text.add_given(cell.text, is_code=cell.is_code)
            elif isinstance(cell.exercise, Written):
                references.append(Reference("the model answer", _string_in(cell.text), False))
            else:
                references.append(Reference("the solution", cell.text, cell.is_code))
        for exercise in (each for each in source.exercises if each.kind != "value"):
            for code in (*exercise.right_sources(), *exercise.wrong_sources().values()):
                text.add_usual(read(code, is_code=True))
    text.add_references([*references, *_library()])
    return text


def files_read(sheets: Iterable[str]) -> Iterator[Path]:
    for name in sheets:
        yield from (*_lessons_up_to(name), Files(name).sheet_source)
    yield from sorted(LIBRARY.rglob("*.py"))


def _string_in(code: str) -> str:
    constants = (node.value for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Constant))
    return "\n".join(value.strip() for value in constants if isinstance(value, str))


def _lessons_up_to(sheet: str) -> list[Path]:
    paths = (Files(name).lesson for name in lesson_names() if name <= sheet)
    return [path for path in paths if path.exists()]


@cache
def _lesson(path: Path) -> CourseText:
    text = CourseText()
    for cell in read_notebook(path.read_bytes(), path.name).cells:
        text.add_given(cell.source, is_code=cell.is_code)
    return text


@cache
def _library() -> list[Reference]:
    references = []
    for path in sorted(LIBRARY.rglob("*.py")):
        source = path.read_text(encoding="utf-8")
        lines, file = source.split("\n"), path.relative_to(LIBRARY.parent).as_posix()
        for node in ast.parse(source).body:
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                code = "\n".join(lines[node.lineno - 1 : node.end_lineno])
                references.append(Reference(f"{node.name} in {file}", code, True))
    return references
