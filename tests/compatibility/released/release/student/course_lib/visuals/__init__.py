"""Pictures and widgets. The kit is exported here; each lesson's own pictures are a module apart."""

from course_lib.visuals import palette
from course_lib.visuals.axes import Axes, Plane, line_plot
from course_lib.visuals.bars import bar_chart, column_chart, stacked_bars
from course_lib.visuals.canvas import Canvas, column, row
from course_lib.visuals.controls import choice, slider, steps, text_box, toggle
from course_lib.visuals.explorer import Explorer, call_student
from course_lib.visuals.figures import figure, show_figure
from course_lib.visuals.grids import heat_map, token_strip
from course_lib.visuals.picture import WIDTH, Picture
from course_lib.visuals.tables import table

__all__ = [
    "WIDTH", "Axes", "Canvas", "Explorer", "Picture", "Plane", "bar_chart", "call_student",
    "choice", "column", "column_chart", "figure", "heat_map", "line_plot", "palette", "row",
    "show_figure", "slider", "stacked_bars", "steps", "table", "text_box", "toggle", "token_strip",
]  # fmt: skip
