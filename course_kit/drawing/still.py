"""A widget drawn as a still picture, controls included, for when it has no kernel."""

from collections.abc import Sequence

import ipywidgets as widgets
from IPython.display import display

from course_kit.drawing import palette
from course_kit.drawing.canvas import Canvas
from course_kit.drawing.fields import Size
from course_kit.drawing.picture import WIDTH, Picture, building
from course_kit.drawing.text import shorten, text_width

_HINT = "This is a still picture. To make it live, run the notebook from the top down to this cell."

# JupyterLab saves only a reference to a widget, which means nothing to the next kernel. So a second
# output follows each widget, and these rules show whichever of the two is of use. Where a notebook
# is not trusted, JupyterLab drops both the rules and the widget, which leaves the second output.
_OUTPUT = ".jp-OutputArea-child"
_DEAD = f"{_OUTPUT}:has(> .jp-OutputArea-output.jupyter-widgets, .jupyter-widgets-disconnected)"
_SWITCH = f"""<style>
.course-still, {_OUTPUT}:has(.course-still), {_DEAD}:has(+ * .course-still) {{display: none}}
{_DEAD} + {_OUTPUT}:has(.course-still) {{display: flex}}
{_DEAD} + {_OUTPUT} .course-still {{display: block}}
</style>"""


def live_view(widget: widgets.Widget) -> dict[str, object]:
    """The output that shows a widget. Colab's ipywidgets 7 has no method that returns it."""
    view = {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}
    return {"application/vnd.jupyter.widget-view+json": view}


def show_widget(widget: widgets.Widget, still_html: str) -> None:
    """Display a widget, and what takes its place after the kernel has been restarted."""
    if hasattr(widget, "_repr_mimebundle_"):
        bundle = widget._repr_mimebundle_()
    else:  # another library's widget, such as a progress bar, in Colab
        bundle = live_view(widget) | {"text/plain": repr(widget)}
    data, metadata = bundle if isinstance(bundle, tuple) else (bundle, {})
    display(data, metadata=metadata, raw=True)
    if not building():
        display({"text/html": f'{_SWITCH}<div class="course-still">{still_html}</div>'}, raw=True)


def _draw_control(
    canvas: Canvas, control: widgets.Widget, x: float, y: float, width: float
) -> None:
    label, value = control.description, control.value
    if isinstance(value, bool) and not hasattr(control, "options"):
        canvas.rect(x + 14, y - 6, 12, 12, stroke=palette.MUTED, radius=2)
        if value:
            canvas.line([(x + 16, y), (x + 19, y + 3), (x + 24, y - 4)], width=2)
        canvas.text(x + 33, y, label)
        return
    start, end = x + max(110, text_width(label) + 10), x + width - 10
    canvas.text(start - 10, y, label, anchor="end")
    shown = getattr(control, "label", None) or (f"{value:g}" if type(value) is float else value)
    if isinstance(control, Size):
        shown, control = control.text.value, control.slider
    if isinstance(control, widgets.SelectionSlider):
        share = control.index / max(len(control.options) - 1, 1)
    elif isinstance(control, widgets.IntSlider | widgets.FloatSlider):
        share = (value - control.min) / (control.max - control.min or 1)
    else:
        canvas.rect(start, y - 11, end - start, 22, stroke=palette.GREY, radius=2)
        canvas.text(start + 6, y, shorten(shown, end - start - 12))
        return
    end -= max(60, text_width(shown) + 14)
    canvas.line([(start, y), (end, y)], palette.GRID, width=4)
    canvas.circle(start + share * (end - start), y, 7, palette.PAPER, stroke=palette.MUTED)
    canvas.text(end + 14, y, shown)


def still_of(
    title: str, things_to_try: Sequence[str], controls: Sequence[widgets.Widget], picture: Picture
) -> Picture:
    """Lay out what the live widget shows, with a hint on how to get that one."""
    canvas = Canvas(max(WIDTH, picture.width))
    y = canvas.paragraph(0, 0, title, WIDTH, size=15, bold=True) + 4
    for index, thing in enumerate(things_to_try, start=1):
        canvas.text(4, y + 9, f"{index}.")
        y = canvas.paragraph(22, y, thing, WIDTH - 26) + 1
    x, y = 0.0, y + 20
    for control in controls:
        width = WIDTH if isinstance(control, widgets.Text | widgets.Textarea) else WIDTH / 2
        if x + width > WIDTH:
            x, y = 0, y + 28
        _draw_control(canvas, control, x, y, width)
        x += width
    canvas.place(picture, 0, y + 26)
    y += picture.height + 36
    canvas.rect(0, y, canvas.width, 26, palette.tint(palette.SKY), radius=4)
    canvas.text(canvas.width / 2, y + 13, _HINT, anchor="middle")
    canvas.height = y + 26
    return canvas.picture(alt=f"{title}. {picture.alt} {_HINT} {' '.join(things_to_try)}")
