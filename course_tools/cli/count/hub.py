"""A model's config from the Hugging Face hub."""

import logging

from huggingface_hub.utils import disable_progress_bars

from course_kit.configs.reading import LARGEST_FILE
from course_kit.hub import NotFetchedError, fetch
from course_lib.errors import CourseError

CONFIG = "config.json"


def fetch_config(name: str) -> str:
    """The path of a model's config. The network is used only if it was never fetched."""
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    disable_progress_bars()
    try:
        return str(fetch(name, CONFIG, LARGEST_FILE))
    except NotFetchedError as error:
        absent = f"There is no file {name}, and the hub has no public {CONFIG} under that name."
        sentences = {
            "gated": f"{name} is gated: accept its licence on the hub and run `hf auth login`, "
            "or look for its preset with --list.",
            "too large": f"The {CONFIG} of {name} is over 1 MB, too large to be a model's config.",
            "unreachable": f"There is no file {name}, and the hub did not supply its config "
            f"({error}): check the name and the network, or save its {CONFIG} and give that file.",
        }
        raise CourseError(sentences.get(error.reason, absent)) from None
