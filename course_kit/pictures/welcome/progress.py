"""The progress board: a mark for every exercise of every saved worksheet."""

from collections.abc import Callable

import ipywidgets as widgets

from course_kit.drawing import palette
from course_kit.drawing.canvas import Canvas
from course_kit.drawing.controls import choice
from course_kit.drawing.explorer import Explorer
from course_kit.drawing.picture import WIDTH, Picture
from course_kit.drawing.still import still_of
from course_kit.drawing.text import shorten
from course_kit.pictures.welcome.report import DONE, ExerciseReport, SheetReport, saved_progress
from course_lib.errors import CourseError

_ALL = "all worksheets"
_LEGEND = {
    "passed": "right",
    "failed": "not right yet",
    "written": "written, for an instructor to mark",
    "not_attempted": "not attempted",
}


def _example() -> list[SheetReport]:
    """An imagined student's board, which the stored lesson shows until it is run."""
    statuses = {"r": "passed", "x": "failed", "w": "written", ".": "not_attempted"}
    sheets = []
    for title, marks in [
        ("01. Attention basics", "rrrrrrw"),
        ("02. Self-attention", "rrrxr..."),
        ("03. Multi-head attention", "........"),
    ]:
        exercises = [ExerciseReport(f"exercise {n}", statuses[m]) for n, m in enumerate(marks, 1)]
        most = 2 * (len(marks) - 1)
        sheets.append(SheetReport(title, title, 2 * marks.count("r"), most, exercises))
    return sheets


EXAMPLES = {"progress_board": lambda: {"fetch": _example}}


def _mark(canvas: Canvas, x: float, y: float, status: str) -> None:
    """A tick, a cross, a line of writing or an empty box, centred on (x, y)."""
    if status == "not_attempted":
        canvas.rect(x - 8, y - 8, 16, 16, stroke=palette.GREY, radius=4)
        return
    colour, strokes = {
        "passed": (palette.GREEN, [[(-5, 0), (-1, 4), (5, -4)]]),
        "written": (palette.BLUE, [[(-5, -3), (5, -3)], [(-5, 3), (2, 3)]]),
    }.get(status, (palette.RED, [[(-4, -4), (4, 4)], [(-4, 4), (4, -4)]]))
    canvas.rect(x - 9, y - 9, 18, 18, colour, radius=4)
    for stroke in strokes:
        canvas.line([(x + dx, y + dy) for dx, dy in stroke], palette.PAPER, width=2)


def _points(score: float, most: float) -> str:
    return f"{round(score, 2):g} of {round(most, 2):g}"


def next_step(sheets: list[SheetReport]) -> str:
    """The first thing left to do, from the last worksheet begun: routes skip earlier ones."""
    begun = [any(e.status != "not_attempted" for e in sheet.exercises) for sheet in sheets]
    start = max((index for index, has in enumerate(begun) if has), default=0)
    for sheet in sheets[start:] + sheets[:start]:
        for exercise in sheet.exercises:
            if exercise.status not in DONE:
                return f"Next: {exercise.name}, in worksheet {sheet.label}"
    if any(sheet.problem for sheet in sheets):
        return "Choose a worksheet that was not read to see why"
    return "Nothing is left to do"


def _overview(sheets: list[SheetReport], lead: str = "") -> Picture:
    canvas = Canvas(WIDTH, 24 * len(sheets) + 34)
    for index, sheet in enumerate(sheets):
        y = 12 + 24 * index
        if index % 2 == 0:
            canvas.rect(0, y - 12, WIDTH, 24, palette.tint(palette.GREY, 0.1))
        canvas.text(6, y, shorten(sheet.label, 260))
        if sheet.problem:
            canvas.text(271, y, "not read: choose it to see why", colour=palette.RED)
        for place, exercise in enumerate(sheet.exercises):
            _mark(canvas, 280 + 23 * place, y, exercise.status)
        canvas.rect(520, y - 5, 110, 10, palette.GRID, radius=3)
        share = sheet.score / (sheet.max_score or 1)
        canvas.rect(520, y - 5, 110 * share, 10, palette.GREEN, radius=3)
        canvas.text(WIDTH - 6, y, _points(sheet.score, sheet.max_score), anchor="end")
    x, y = 15.0, round(canvas.height) - 11
    for status, meaning in _LEGEND.items():
        _mark(canvas, x, y, status)
        canvas.text(x + 15, y, meaning, size=12, colour=palette.MUTED)
        x += canvas.text_width(meaning, 12) + 48
    total = _points(sum(s.score for s in sheets), sum(s.max_score for s in sheets))
    title = f"{lead}{total} points. {next_step(sheets)}"
    each = "; ".join(f"{s.label}: {_points(s.score, s.max_score)}" for s in sheets)
    return canvas.picture(title, f"{title}. {each}.")


def _details(sheet: SheetReport) -> Picture:
    if sheet.problem:
        raise CourseError(
            f"{sheet.problem}\nIf the file is gone, python course.py brings back a blank one."
        )
    canvas, y = Canvas(WIDTH), 2.0
    for exercise in sheet.exercises:
        _mark(canvas, 10, y + 9, exercise.status)
        canvas.text(28, y + 9, shorten(exercise.name, 170), bold=True)
        canvas.text(270, y + 9, _points(exercise.score, exercise.max_score), anchor="end")
        message = exercise.message.replace("`", "")[:500]
        if exercise.status == "not_attempted":
            message = "Not attempted."
        y = max(y + 18, canvas.paragraph(288, y, message, WIDTH - 290)) + 8
    canvas.height = y
    title = f"Worksheet {sheet.label}: {_points(sheet.score, sheet.max_score)} points"
    each = "; ".join(f"{e.name}: {e.status.replace('_', ' ')}" for e in sheet.exercises)
    return canvas.picture(title, f"{title}. {each}.")


class ProgressBoard(Explorer):
    """An explorer with a button. Worksheets are graded when it is made and when that is pressed."""

    def __init__(self, fetch: Callable[[], list[SheetReport]]) -> None:
        self._fetch, self._menu = fetch, choice("show", [_ALL])
        self._read()
        super().__init__(
            "Your progress",
            [
                "Save a worksheet, then press Refresh. Only what is saved counts.",
                "Choose one worksheet to read the feedback on each of its exercises.",
            ],
            {"shown": self._menu},
            self._board,
        )
        self.button = widgets.Button(description="Refresh", icon="refresh")
        self.button.on_click(self.refresh)
        self.children[1].children += (self.button,)

    def _read(self) -> None:
        try:
            self._sheets, self._problem = self._fetch(), ""
        except CourseError as error:
            self._sheets, self._problem = [], str(error)
        options = (_ALL, *(sheet.label for sheet in self._sheets))
        if options != self._menu.options:
            self._menu.options = options

    def _board(self, shown: str) -> Picture:
        if not self._sheets:
            raise CourseError(self._problem or "This copy of the course has no worksheets yet.")
        chosen = [sheet for sheet in self._sheets if sheet.label == shown]
        return _details(chosen[0]) if chosen else _overview(self._sheets)

    def refresh(self, _button: object = None) -> None:
        """Grade the saved worksheets again."""
        self.button.disabled, self.status.layout.display = True, None
        self.status.value = '<i role="status">Checking your saved worksheets…</i>'
        try:
            self._read()
        finally:
            self.button.disabled, self.status.layout.display = False, "none"
            self._redraw()

    def still(self) -> Picture:
        """An example, since a stored lesson cannot know its reader's progress."""
        example = _overview(_example(), lead="An example: ")
        return still_of(self.title, self.things_to_try, [self._menu], example)


def progress_board(fetch: Callable[[], list[SheetReport]] = saved_progress) -> Explorer:
    """The state of every exercise, from the worksheets as they were last saved."""
    return ProgressBoard(fetch)
