"""A slider with a field beside it, which takes a typed value or says why it cannot.

A slider's own readout can be typed into as well, but it may then show a number that the slider
does not hold. So it appears only while the handle is dragged.
"""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import ipywidgets as widgets
import traitlets

from course_kit.drawing.text import escape, shorten
from course_lib.errors import CourseError

Slider: TypeAlias = widgets.IntSlider | widgets.FloatSlider | widgets.SelectionSlider

STYLE = """
.course-slider .widget-slider {position: relative; overflow: visible; flex: 1 1 0}
.course-slider .widget-readout {display: none; position: absolute; left: 100%; width: 88px}
.course-slider:has(.noUi-active) .widget-readout {display: block}
.course-slider:has(.noUi-active) .course-field {visibility: hidden}
"""
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([,\s]\d{3})+")


def _number(text: str) -> float:
    """The number that was typed, or NaN, which equals nothing and lies in no range."""
    text = text.strip().replace("\N{MINUS SIGN}", "-")
    try:
        return float(re.sub(r"[,\s]", "", text) if _THOUSANDS.fullmatch(text) else text)
    except ValueError:
        return math.nan


def _shown(slider: Slider) -> str:
    """A slider's value, as its field shows it."""
    if isinstance(slider, widgets.SelectionSlider):
        return str(slider.label)
    return format(slider.value, slider.readout_format)


def _read(slider: Slider, text: str) -> Any:
    """The value of the slider that `text` names."""
    number = _number(text)
    if isinstance(slider, widgets.SelectionSlider):
        options = list(zip(slider._options_labels, slider._options_values, strict=True))
        for label, value in options:
            if label.casefold() == text.strip().casefold() or _number(label) == number:
                return value
        raise CourseError(f"one of these: {'; '.join(label for label, _ in options)}")
    if slider.min <= number <= slider.max:
        n_steps = (number - slider.min) / slider.step
        if math.isclose(n_steps, round(n_steps), abs_tol=1e-9):
            return type(slider.value)(number)
    span = f"from {slider.min:,} to {slider.max:,}"
    if isinstance(slider, widgets.IntSlider) and slider.step == 1:
        raise CourseError(f"a whole number {span}")
    raise CourseError(f"a number {span}, in steps of {slider.step:,}")


class Field(widgets.VBox):
    """The row that a slider is shown in.

    `read` turns typed text into a value for `holder`, or raises a `CourseError` that lists what is
    allowed. `show` gives the text for the value that `holder` has.
    """

    def __init__(
        self, slider: Slider, holder: Any, read: Callable[[str], Any], show: Callable[[], str]
    ) -> None:
        self.slider, self._holder, self._read, self._show = slider, holder, read, show
        self.text = widgets.Text(
            show(),
            continuous_update=False,
            layout={"width": "88px", "flex": "none", "margin": "2px 0 2px 4px"},
        ).add_class("course-field")
        if self.text.has_trait("tooltip"):  # not in Colab's ipywidgets 7
            self.text.tooltip = f"Type a value for {slider.description}, then press Enter"
        self.refusal = widgets.HTML(layout={"display": "none"})
        width, slider.layout = slider.layout.width, widgets.Layout(width="auto", margin="2px")
        super().__init__(
            [widgets.HBox([slider, self.text]), self.refusal],
            layout={"width": width or "350px", "max_width": "98%"},
        )
        self.add_class("course-slider")
        holder.observe(self._follow, names="value")
        self.text.observe(self._typed, names="value")

    def _follow(self, _change: object = None, refusal: str = "") -> None:
        self.text.value = self._show()
        self.refusal.value = f'<div role="alert" style="line-height:1.4">{escape(refusal)}</div>'
        self.refusal.layout.display = None if refusal else "none"

    def _typed(self, change: Any) -> None:
        if change.new == self._show():
            return
        try:
            value = self._read(change.new)
        except CourseError as allowed:
            self._follow(refusal=f'"{shorten(change.new, 200)}" was not used. Type {allowed}.')
        else:
            self._holder.value = value
            self._follow()


class Size(Field):
    """Any whole number from 1 to `most`. The slider rests on the nearest of the usual ones."""

    value = traitlets.Int()

    def __init__(self, slider: widgets.SelectionSlider, value: int, most: int) -> None:
        self.description, self.most = slider.description, most
        self.options: Sequence[int] = slider._options_values
        super().__init__(slider, self, self._whole_number, lambda: f"{self.value:,}")
        self.value = value
        slider.observe(self._slid, names="value")

    def _whole_number(self, text: str) -> int:
        number = _number(text)
        if not (1 <= number <= self.most and number.is_integer()):
            raise CourseError(f"a whole number from 1 to {self.most:,}")
        return int(number)

    def _nearest(self) -> int:
        return min(self.options, key=lambda usual: abs(usual - self.value))

    def _slid(self, change: Any) -> None:
        if change.new != self._nearest():  # else it has only followed a typed size
            self.value = change.new

    @traitlets.observe("value")
    def _move_slider(self, _change: object) -> None:
        self.slider.value = self._nearest()


def with_field(control: widgets.Widget) -> widgets.Widget:
    """What to show for a control: a slider with its field, or anything else as it is."""
    if not isinstance(control, Slider):
        return control
    return Field(control, control, lambda text: _read(control, text), lambda: _shown(control))
