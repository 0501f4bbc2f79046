"""`hand_in`, as a student calls it.

The result is a widget, so that saving the notebook stores neither a verdict that would go out of
date nor a copy of the file. Each press of a button finds, reads and grades the file anew.
"""

import base64
import json
from collections.abc import Callable
from pathlib import Path

import ipywidgets as widgets

from course_kit.browser import IN_BROWSER
from course_kit.checking.feedback.cards import GREY, ORANGE, card, prose
from course_kit.checking.notebook import present
from course_kit.drawing.picture import Bundle, building
from course_kit.drawing.still import live_view, show_widget
from course_kit.editor import in_colab, kernel_shell
from course_kit.handing_in.review import Review, review
from course_kit.handing_in.running_file import running_file
from course_lib.errors import CourseError

_NOT_RUN = "Save the notebook and run this cell, to check the saved file and download it."
_UNKNOWN_FILE = (
    "Nothing was checked, because this editor does not say which file this notebook is. In VS Code "
    'and similar editors, save it and give its name, as in `hand_in("my_worksheet.ipynb")`.'
)
_IN_COLAB = (
    "Nothing was checked, because Colab keeps this notebook where its code cannot read it. Choose "
    "Runtime ▸ Restart session and run all, and read each check. Then hand in the file from "
    "File ▸ Download ▸ Download .ipynb. To check that file first, upload it in the Files panel and "
    'give its name, as in `hand_in("my_worksheet.ipynb")`.'
)
_DOWNLOAD = """{{
const link = document.createElement("a");
const bytes = Uint8Array.from(atob("{data}"), (character) => character.charCodeAt(0));
link.href = URL.createObjectURL(new Blob([bytes], {{type: "application/x-ipynb+json"}}));
link.download = {name};
link.click();
}}"""


def hand_in(file: str | Path | None = None) -> None:
    """Check this notebook's saved file, say what it lacks, and offer it for download.

    Name the `file` in an editor that does not say which one is open.
    """
    if building():
        present(_NOT_RUN, _notice(_NOT_RUN, GREY))
    elif file is None and kernel_shell() and (IN_BROWSER or running_file()):
        panel = Panel(_review_running_file)
        show_widget(panel, _notice(_NOT_RUN, GREY))
        panel.check()
    else:
        try:
            found = _review(Path(str(file)).expanduser().absolute() if file else None)
        except CourseError as error:
            present(str(error), _notice(str(error), ORANGE))
        else:
            present(found.as_text(), found.as_html())


def _review(path: Path | None) -> Review:
    if path is None:
        raise CourseError(_IN_COLAB if in_colab() else _UNKNOWN_FILE)
    shell = kernel_shell()
    return review(path, shell.history_manager.input_hist_raw if shell else [])


def _review_running_file() -> Review:
    return _review(running_file())


def _notice(text: str, colour: str) -> str:
    return card('class="course-hand-in" data-state="unchecked"', colour, prose(text))


class Panel(widgets.VBox):
    """The verdict on the saved file, and buttons to check it again and to download it."""

    def __init__(self, fetch: Callable[[], Review]) -> None:
        self._fetch = fetch
        self.review: Review | None = None
        self.verdict, self.status, self.script = widgets.HTML(), widgets.HTML(), widgets.Output()
        self.check_button = widgets.Button(description="Check again", icon="refresh")
        self.download_button = widgets.Button(icon="download", layout={"width": "auto"})
        self.check_button.on_click(self.check)
        self.download_button.on_click(self.download)
        buttons = widgets.HBox([self.check_button, self.download_button])
        super().__init__([self.verdict, buttons, self.status, self.script])

    def _repr_mimebundle_(self, **_: object) -> Bundle:
        return live_view(self) | {"text/plain": _NOT_RUN}, {}

    def check(self, _button: object = None) -> None:
        self.review, problem = None, "The check was interrupted."
        self.verdict.value = _notice("Checking the saved file…", GREY)
        self.status.value = ""
        self._offer(is_busy=True)
        try:
            self.review = self._fetch()
        except CourseError as error:
            problem = str(error)
        finally:
            self.verdict.value = self.review.as_html() if self.review else _notice(problem, ORANGE)
            self._offer(is_busy=False)

    def download(self, _button: object = None) -> None:
        """Send the very bytes that were graded, unless there is a new warning to read first."""
        before = self.review
        self.check()
        if not (before and (now := self.review)):
            return
        if set(now.unsaved) - set(before.unsaved) or set(now.missing) - set(before.missing):
            self._say("Nothing was downloaded, because the result has changed. Read it first.")
            return
        code = _DOWNLOAD.format(
            data=base64.b64encode(now.data).decode(), name=json.dumps(now.download_name)
        )
        output = {"output_type": "display_data", "metadata": {}}
        self.script.outputs = (output | {"data": {"application/javascript": code}},)
        self.script.outputs = ()  # or reloading the page would download this copy again
        self._say(
            f"Hand in `{now.download_name}` from your downloads. If you have downloaded it before, "
            "take the newest one: your browser may have added a number to its name."
        )

    def _offer(self, is_busy: bool) -> None:
        self.check_button.disabled = is_busy
        self.download_button.disabled = self.review is None
        state = self.review.state if self.review else ""
        self.download_button.button_style = "success" if state == "complete" else ""
        self.download_button.description = {
            "unsaved": "Download without the unsaved code",
            "incomplete": "Download it as it is",
        }.get(state, "Download")

    def _say(self, text: str) -> None:
        self.status.value = f'<div role="status" style="line-height:1.5">{prose(text)}</div>'
