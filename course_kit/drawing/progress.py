"""A progress bar for a notebook's long loops."""

from typing import Any

from tqdm.notebook import tqdm

from course_kit.drawing.still import show_widget


class ProgressBar(tqdm):
    """A tqdm bar that leaves no error in a saved notebook, even if its loop was interrupted."""

    def __init__(self, *args: Any, **options: Any) -> None:
        options.update(leave=False, display=False)
        super().__init__(*args, **options)
        if not self.disable:
            show_widget(self.container, "")


def progress_bar(total: int) -> tqdm:
    return ProgressBar(total=total)
