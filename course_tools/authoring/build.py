"""Chooses sources by name, and builds them or says what is stale."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from course_kit.files import write_atomically
from course_kit.manifest import MANIFEST
from course_lib.errors import CourseError
from course_tools.authoring.doubts import doubts
from course_tools.authoring.keys import stale_checks, write_checks
from course_tools.authoring.listings import outdated_pages
from course_tools.authoring.notebooks import Draft, lesson_draft, sheet_drafts
from course_tools.authoring.staleness import left_over, stale_notebook
from course_tools.catalogue import Files, find, lesson_names, sheet_names


@dataclass(frozen=True)
class Source:
    """A lesson's source, or a sheet's, which gives its checks, worksheet and solution."""

    path: Path

    @property
    def is_sheet(self) -> bool:
        return self.path.parents[1].name == "solutions"

    def drafts(self) -> list[Draft]:
        root, name = self.path.parents[2], self.path.stem
        return sheet_drafts(root, name) if self.is_sheet else [lesson_draft(root, name)]


def select(root: Path, words: Sequence[str]) -> list[Source]:
    """The sources of the lessons that the words name; with no words, all.

    The path of a source picks that one alone. Sheets come first, because a lesson may call `check`.
    """
    paths = [Files(name, root).sheet_source for name in sheet_names(root)]
    paths += [Files(name, root).lesson_source for name in lesson_names(root)]
    if not paths:
        raise CourseError("This copy of the course has no sources to build from.")
    exact = {word: Path(word).resolve() for word in words if Path(word).resolve() in paths}
    others = [word for word in words if word not in exact]
    names = find(others, sorted({path.stem for path in paths}), "lesson or worksheet")
    return [Source(p) for p in paths if not words or p.stem in names or p in exact.values()]


def build(root: Path, names: Sequence[str], report: Callable[[str], None]) -> list[str]:
    """Build what is named and return the failures. One source's failure stops no other."""
    failures = []
    for source in select(root, names):
        try:
            if source.is_sheet:
                write_checks(source.path.stem)
                report(f"Built the checks of {source.path.stem}")
                for doubt in doubts(source.path.stem):
                    report(f"Warning: {doubt}")
            for draft in source.drafts():
                draft.build()
                report(f"Built {draft.path.relative_to(root).as_posix()}")
        except CourseError as error:
            failures.append(str(error))
    for name, text in outdated_pages(root).items():
        write_atomically(root / name, text.encode())
        report(f"Built the list of lessons in {name}")
    return failures


def stale(root: Path, names: Sequence[str] = ()) -> list[str]:
    """A sentence for everything named that is out of date or left over. No notebook is run."""
    problems = [f"{name} does not follow {MANIFEST}." for name in outdated_pages(root)]
    for source in select(root, names):
        if source.is_sheet:
            problems += stale_checks(source.path.stem)
        for draft in source.drafts():
            problems += stale_notebook(draft)
    return problems + ([] if names else left_over(root))
