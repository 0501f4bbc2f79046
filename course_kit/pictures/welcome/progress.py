"""The progress board: a mark for every exercise of every saved worksheet."""

from collections.abc import Callable

import ipywidgets as widgets

from course_kit.browser import IN_BROWSER
from course_kit.drawing import palette
from course_kit.drawing.canvas import Canvas
from course_kit.drawing.controls import choice
from course_kit.drawing.explorer import Explorer
from course_kit.drawing.picture import WIDTH, Picture
from course_kit.drawing.still import still_of
from course_kit.drawing.text import shorten
from course_kit.pictures.welcome.report import saved_progress
from course_kit.progress import ExerciseReport, Points, SheetReport, next_step, points_of
from course_lib.errors import CourseError

_ALL = "all worksheets"
_BAR_WIDTH = 70
_LEGEND = {
    "passed": "right",
    "failed": "not right yet",
    "written": "written, waiting for a marker",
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
        exercises = [
            ExerciseReport(f"exercise {number}", statuses[mark], 2 * (mark == "r"), 2)
            for number, mark in enumerate(marks, 1)
        ]
        exercises[-1].kind = "written"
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


def _bar(canvas: Canvas, x: float, y: float, points: Points) -> None:
    """Earned points are solid. Those that wait for a marker are only outlined."""
    per_point = _BAR_WIDTH / (points.total or 1)
    earned, waiting = per_point * points.earned, per_point * points.waiting
    canvas.rect(x, y - 5, _BAR_WIDTH, 10, palette.GRID)
    canvas.rect(x, y - 5, earned, 10, palette.GREEN)
    if waiting:
        canvas.rect(x + earned, y - 5, waiting, 10, palette.PAPER, stroke=palette.BLUE, dashed=True)


def _overview(sheets: list[SheetReport], lead: str = "") -> Picture:
    canvas = Canvas(WIDTH, 24 * len(sheets) + 62)
    canvas.text(0, 10, f"{next_step(sheets)}.")
    for index, sheet in enumerate(sheets):
        y, points = 40 + 24 * index, points_of([sheet])
        if index % 2 == 0:
            canvas.rect(0, y - 12, WIDTH, 24, palette.tint(palette.GREY, 0.1))
        canvas.text(6, y, shorten(sheet.label, 212))
        if sheet.problem:
            canvas.text(221, y, "not graded: choose it to see why", colour=palette.RED)
            continue
        spacing = min(21, 200 / max(len(sheet.exercises), 1))
        for place, exercise in enumerate(sheet.exercises):
            _mark(canvas, 230 + spacing * place, y, exercise.status)
        _bar(canvas, 428, y, points)
        canvas.text(570, y, points.fraction, anchor="end")
        canvas.text(580, y, shorten(points.written, 140, size=12), size=12, colour=palette.MUTED)
    x, y = 15.0, round(canvas.height) - 11
    for status, meaning in _LEGEND.items():
        _mark(canvas, x, y, status)
        canvas.text(x + 15, y, meaning, size=12, colour=palette.MUTED)
        x += canvas.text_width(meaning, 12) + 48
    title = f"{lead}{points_of(sheets)}"
    each = "; ".join(f"{sheet.label}: {sheet.problem or points_of([sheet])}" for sheet in sheets)
    return canvas.picture(title, f"{title}. {next_step(sheets)}. {each}.")


def _details(sheet: SheetReport) -> Picture:
    if sheet.problem:
        then = "run this in a terminal: course start --no-launch"
        raise CourseError(
            f"{sheet.problem}\nFor a blank worksheet, rename the file if it is still there, and "
            + ("open the worksheet again from the book." if IN_BROWSER else then)
        )
    canvas, y = Canvas(WIDTH), 2.0
    for exercise in sheet.exercises:
        _mark(canvas, 10, y + 9, exercise.status)
        canvas.text(28, y + 9, shorten(exercise.name, 170), bold=True)
        message = exercise.message.replace("`", "")
        if exercise.status == "not_attempted":
            message = "Not attempted."
        if exercise.is_written:
            cause = message if exercise.status == "failed" else ""
            message = f"A written answer: {exercise.points}. {cause}"
        else:
            canvas.text(270, y + 9, exercise.points, anchor="end")
        y = max(y + 18, canvas.paragraph(288, y, message, WIDTH - 290)) + 8
    canvas.height = y
    title = f"Worksheet {sheet.label}: {points_of([sheet])}"
    each = "; ".join(f"{exercise.name}: {exercise.points}" for exercise in sheet.exercises)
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
