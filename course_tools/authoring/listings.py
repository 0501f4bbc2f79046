"""The lists of lessons that are made from the manifest: in lesson 00, the README and the manual."""

import re
from collections.abc import Callable, Iterable
from itertools import groupby
from pathlib import Path

from course_kit.checking.wording import listed
from course_kit.manifest import Lesson, Manifest, read_manifest

LESSON_LIST = "<!-- the list of lessons, from course.toml -->"  # in a lesson's source
_IN_A_PAGE = re.compile(r"(<!-- made from course\.toml -->\n).*?(<!-- end -->)", re.DOTALL)


def lesson_list(manifest: Manifest) -> str:
    """The welcome lesson's table."""

    def row(lesson: Lesson) -> list[str]:
        title = f"{lesson.number}. {lesson.title}"
        is_welcome = lesson is manifest.lessons[0]
        return [
            title if is_welcome else f"[{title}]({lesson.name}.ipynb)",
            lesson.question,
            ", ".join(lesson.routes) or ("any time" if lesson.reference else "extra"),
            _worksheet_link(lesson, "../"),
        ]

    header = ["lesson", "the question", "route", "worksheet"]
    return _table(header, map(row, manifest.lessons), rule=":--")


def readme_list(manifest: Manifest) -> str:
    routes = [f"The {name} route is {_numbers(manifest.route(name))}." for name in manifest.routes]
    rows = (
        [f"[{it.number} {it.title}](notebooks/{it.name}.ipynb)", it.teaches, _worksheet_link(it)]
        for it in manifest.lessons
    )
    return f"{' '.join(routes)}\n\n{_table(['lesson', 'teaches', 'worksheet'], rows)}"


def weekly_schedule(manifest: Manifest) -> str:
    in_order = sorted(manifest.lessons, key=lambda lesson: lesson.week)
    rows = (
        [str(week), "; ".join(f"{lesson.number} {lesson.title}" for lesson in lessons)]
        for week, lessons in groupby(in_order, key=lambda lesson: lesson.week)
    )
    return _table(["week", "lessons and worksheets"], rows)


PAGES: dict[str, Callable[[Manifest], str]] = {
    "README.md": readme_list,
    "docs/instructors.md": weekly_schedule,
}


def outdated_pages(root: Path) -> dict[str, str]:
    """Each page whose list does not follow the manifest, with the text that it should have."""
    outdated = {}
    for name, make in PAGES.items():
        text = (root / name).read_text(encoding="utf-8") if (root / name).is_file() else ""
        if place := _IN_A_PAGE.search(text):
            wanted = (
                f"{text[: place.end(1)]}{make(read_manifest(root))}\n\n{text[place.start(2) :]}"
            )
            if wanted != text:
                outdated[name] = wanted
    return outdated


def _worksheet_link(lesson: Lesson, root: str = "") -> str:
    return f"[{lesson.number}]({root}exercises/{lesson.name}.ipynb)" if lesson.worksheet else ""


def _numbers(lessons: list[Lesson]) -> str:
    """For example, "00 to 07 and 09"."""
    words = []
    for _, run in groupby(enumerate(lessons), key=lambda pair: int(pair[1].number) - pair[0]):
        numbers = [lesson.number for _, lesson in run]
        words += [f"{numbers[0]} to {numbers[-1]}"] if len(numbers) > 2 else numbers
    return listed(words)


def _table(header: list[str], rows: Iterable[list[str]], rule: str = "---") -> str:
    def line(cells: list[str]) -> str:
        escaped = (cell.replace("|", "\\|") for cell in cells)
        return "|" + "".join(f" {cell} |" if cell else " |" for cell in escaped)

    return "\n".join(map(line, [header, [rule] * len(header), *rows]))
