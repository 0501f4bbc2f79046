"""Finding a pretrained model's files: in a folder, in the hub's local cache, or on the hub."""

from pathlib import Path

from course_kit.hub import NotFetchedError, fetch
from course_lib.errors import CourseError

FILES = ("config.json", "model.safetensors", "tokenizer.json")


class DownloadError(CourseError):
    """The model is not on this computer, and the hub could not supply it."""


def locate(source: str | Path, filename: str) -> Path:
    """One of a model's files. The network is used only for a file that was never fetched."""
    folder = Path(source).expanduser()
    if folder.is_dir():
        if not (folder / filename).is_file():
            raise CourseError(f"The folder {folder} has no {filename}.")
        return folder / filename
    if folder.exists():
        raise CourseError(f"{folder} is a file: give the folder that holds {', '.join(FILES)}.")
    if isinstance(source, Path):
        raise CourseError(f"There is no folder {folder}.")
    try:
        return fetch(source, filename)
    except NotFetchedError as error:
        if error.reason == "bad name":
            raise CourseError(
                f"{source!r} is neither a folder nor a model's name, such as "
                "'distilbert/distilgpt2'."
            ) from None
        if error.reason != "unreachable":
            raise DownloadError(
                f"{source!r} is not a folder, and the hub has no public {filename} under that name."
            ) from error
        raise DownloadError(
            f"Could not fetch {source} ({error}): run this once with a network, or download "
            f"{', '.join(FILES)} from https://huggingface.co/{source} into a folder and give that "
            "folder in place of the name."
        ) from error
