"""The course's one kind of widget: controls above a picture that follows them."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import ipywidgets as widgets
import numpy as np

from course_kit.drawing import fields, fingerprint, palette
from course_kit.drawing.notes import note
from course_kit.drawing.picture import MARGIN, WIDTH, Bundle, Picture, building
from course_kit.drawing.still import live_view, show_widget, still_of
from course_kit.drawing.text import escape
from course_lib.errors import CourseError

_WAITING = (
    "This widget needs your function, which is not written yet. "
    "Write it, run its cell, and then run this cell again."
)
_INTERRUPTED = note("The drawing was interrupted. Move a control to draw it again.", palette.SKY)
Shape = tuple[int, ...]


class Explorer(widgets.VBox):
    """A title, things to try, controls, and the picture that `draw(**values)` returns.

    `controls` maps each of `draw`'s parameters to a widget with a `value`. With `busy`, the text
    to show while a slow `draw` runs, sliders and text boxes wait until they are let go.
    `picture` is what is showing, and `error` what `draw` last raised, if anything.
    """

    def __init__(
        self,
        title: str,
        things_to_try: Sequence[str],
        controls: Mapping[str, widgets.Widget],
        draw: Callable[..., Picture],
        *,
        busy: str = "",
    ) -> None:
        self.title, self.things_to_try = title, list(things_to_try)
        self.controls, self.draw, self.busy = dict(controls), draw, busy
        self.error: BaseException | None = None
        self.status = widgets.HTML(layout={"height": "24px", "display": None if busy else "none"})
        self.view = widgets.HTML(layout={"margin": "4px 0 0 0"})
        self.view.add_class("course-picture")
        tries = "".join(f"<li>{escape(thing)}</li>" for thing in self.things_to_try)
        header = widgets.HTML(
            f"<style>{fields.STYLE}</style>"
            f'<div style="line-height:1.45"><b style="font-size:15px">{escape(title)}</b>'
            f'<ol style="margin:4px 0 8px;padding-left:22px">{tries}</ol></div>'
        )
        rows = [fields.with_field(control) for control in self.controls.values()]
        panel = widgets.Box(rows, layout={"flex_flow": "row wrap"})
        layout = {
            "max_width": f"{WIDTH + 2 * MARGIN + 18}px",
            "padding": "8px",
            "border": f"1px solid {palette.GREY}",
        }
        super().__init__([header, panel, self.status, self.view], layout=layout)
        self.add_class("course-explorer")
        for control in self.controls.values():
            moved = control.slider if isinstance(control, fields.Size) else control
            if busy and moved.has_trait("continuous_update"):
                moved.continuous_update = False
            control.observe(self._redraw, names="value")
        self._redraw()

    def _redraw(self, _change: object = None) -> None:
        if self.busy:
            self.status.value = f'<i role="status">{escape(self.busy)}</i>'
        self.picture = _INTERRUPTED  # the old picture must not stay under the new settings
        try:
            self.picture = self._drawn()
        finally:
            self.view.value = self.picture.svg
            self.status.value = ""

    def _drawn(self) -> Picture:
        self.error = None
        try:
            return self.draw(**{name: control.value for name, control in self.controls.items()})
        except NotImplementedError as error:
            self.error = error
            return note(_WAITING, palette.SKY)
        except CourseError as error:
            self.error = error
            return note(str(error))
        except Exception as error:
            if building():  # a lesson's own bug must not be stored as a polite note
                raise
            self.error = error
            message = f"The picture could not be drawn. {type(error).__name__}: {error}"
            return note(message)

    def __repr__(self) -> str:
        return f"<Explorer: {self.title}>"

    def still(self) -> Picture:
        """The whole widget as a picture, for readers who have no kernel."""
        return still_of(self.title, self.things_to_try, list(self.controls.values()), self.picture)

    def _ipython_display_(self) -> None:
        show_widget(self, self.still().html)

    def _repr_mimebundle_(self, **_: object) -> Bundle:
        data, metadata = self.still().stand_in() if building() else ({}, {})
        data |= live_view(self) | {"text/plain": repr(self)}
        return data, metadata | {fingerprint.KEY: fingerprint.fingerprint(self.picture.data)}


def call_student(
    function: Callable[..., Any], *arguments: Any, shape: Shape | list[Shape], finite: bool = True
) -> Any:
    """Call a function that a student may have written, on copies of the arguments.

    Return its result as a float array of `shape`, which is `()` for a number, or as a tuple of them
    if `shape` is a list. Anything else raises a `CourseError`, which an `Explorer` shows as a note.
    """
    if not callable(function):
        raise CourseError("This picture needs your function itself: its name, with no brackets.")
    name = f"Your {getattr(function, '__name__', 'function')}"
    advice = "The exercise's check can say more. Fix it, then run its cell and this one again."
    try:
        with np.errstate(all="ignore"):
            result = function(*copy.deepcopy(arguments))
    except NotImplementedError:
        raise
    except (Exception, SystemExit) as error:
        raise CourseError(
            f"{name} stopped with {type(error).__name__}: {error}\n{advice}"
        ) from None

    def checked(value: Any, expected: Shape) -> np.ndarray:
        if value is None:
            raise CourseError(f"{name} returned None. Is a return statement missing?\n{advice}")
        try:
            array = np.asarray(value.detach() if hasattr(value, "detach") else value, dtype=float)
        except (TypeError, ValueError):
            raise CourseError(
                f"{name} returned a {type(value).__name__} where the picture needs "
                f"{'an array of numbers' if expected else 'a number'}.\n{advice}"
            ) from None
        if array.shape != tuple(expected):
            raise CourseError(
                f"{name} returned shape {array.shape} where the picture needs {expected}.\n{advice}"
            )
        if finite and not np.isfinite(array).all():
            raise CourseError(f"{name} returned NaN or infinity for these settings.\n{advice}")
        return array

    if not isinstance(shape, list):
        return checked(result, shape)
    if result is None:
        checked(result, ())
    if not isinstance(result, tuple | list) or len(result) != len(shape):
        raise CourseError(f"{name} should return {len(shape)} things, as a tuple.\n{advice}")
    return tuple(map(checked, result, shape))
