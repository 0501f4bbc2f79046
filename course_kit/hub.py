"""One file from the Hugging Face hub. The network is used only if it was never fetched."""

import errno
import math
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import huggingface_hub as hub
from huggingface_hub import errors, utils

from course_kit.editor import kernel_shell

Reason = Literal[
    "bad name",
    "gated",
    "absent",
    "no file",
    "bad token",
    "forbidden",
    "rate limit",
    "hub error",
    "offline mode",
    "not saved",
    "too large",
    "unreachable",
]
_DISK_ERRORS = (errno.ENOSPC, errno.EACCES, errno.EROFS, errno.ENOTDIR)
_EXPLANATIONS: dict[Reason, str] = {
    "bad name": "{model} is not a valid name on the hub.",
    "gated": "{model} is gated: accept its licence on the hub, and run `hf auth login`.",
    # To a stranger, the hub answers 401 for a missing model and a private one alike.
    "absent": "The hub has no public {file} under that name ({detail}): check the spelling, or "
    "run `hf auth login` if the model is private.",
    "no file": "The hub has the model {model}, but it has no {file}.",
    "bad token": "The hub refused your access token ({detail}), which may have expired: run "
    "`hf auth login` again, or unset HF_TOKEN.",
    "forbidden": "The hub refused access to {model} ({detail}): your token may lack the "
    "permission, the model may be disabled, or a proxy may block it.",
    "rate limit": "The hub is limiting your requests ({detail}): wait a few minutes, or run "
    "`hf auth login` for a higher limit.",
    "hub error": "The hub is unavailable or failed to answer ({detail}): try again later.",
    "offline mode": "HF_HUB_OFFLINE is set, and {file} of {model} is not in the cache: unset it "
    "to fetch the file.",
    "not saved": "{file} could not be saved in the hub's cache on this computer: {detail}.",
    "too large": "The {file} of {model} is too large to fetch ({detail}).",
    "unreachable": "The hub could not be reached ({detail}).",
}


class NotFetchedError(Exception):
    """Why there is no file. `explanation` is a sentence, to which a caller may add its advice."""

    def __init__(
        self, reason: Reason, detail: str = "", model: str = "the model", file: str = "the file"
    ) -> None:
        super().__init__(detail or reason)
        self.reason = reason
        self.explanation = _EXPLANATIONS[reason].format(model=model, file=file, detail=detail)


def fetch(model: str, filename: str, largest: float = math.inf) -> Path:
    """The file's path in the hub's local cache. One of more than `largest` bytes is not fetched."""
    try:
        cached = hub.try_to_load_from_cache(model, filename)
        if isinstance(cached, str):
            return Path(cached)
        # Ask once first: without a network, the download itself would go on retrying.
        url = hub.hf_hub_url(model, filename)
        size = hub.get_hf_file_metadata(url, timeout=hub.constants.HF_HUB_ETAG_TIMEOUT).size
        if (size or 0) <= largest:
            return Path(hub.hf_hub_download(model, filename, tqdm_class=_bar()))
    except Exception as error:  # each version of the hub's client has its own connection errors
        raise NotFetchedError(*_cause(error), model, filename) from error
    raise NotFetchedError("too large", f"{size:,} bytes", model, filename)


def _bar() -> Any:
    """In a notebook, the hub's own progress bar would turn into an error after a restart."""
    if not kernel_shell() or utils.are_progress_bars_disabled():
        return None
    from course_kit.drawing.progress import ProgressBar

    return ProgressBar


def fetch_if_present(model: str, filename: str) -> Path | None:
    """A file that a model may lack. The cache remembers that too, so it is asked only once."""
    cached = hub.try_to_load_from_cache(model, filename)
    if cached is not None:
        return Path(cached) if isinstance(cached, str) else None
    try:
        return fetch(model, filename)
    except NotFetchedError as error:
        if error.reason not in ("no file", "absent"):
            raise
    with suppress(Exception):  # it fails as before, but this call records the absence
        hub.hf_hub_download(model, filename)
    return None


def _cause(error: BaseException) -> tuple[Reason, str]:
    if isinstance(error, errors.LocalEntryNotFoundError) and error.__cause__:
        error = error.__cause__  # what the download met, before it turned to the cache
    if isinstance(error, errors.HFValidationError):
        return "bad name", ""
    if isinstance(error, errors.OfflineModeIsEnabled):
        return "offline mode", ""
    if isinstance(error, OSError) and error.errno in _DISK_ERRORS:
        return "not saved", str(error.strerror).lower()
    response = getattr(error, "response", None)
    if response is None:
        return "unreachable", type(error).__name__
    status, detail = response.status_code, f"HTTP {response.status_code}"
    if isinstance(error, errors.GatedRepoError):
        return "gated", detail
    if isinstance(error, errors.EntryNotFoundError):
        return "no file", detail
    sent_token = "authorization" in response.request.headers
    if status == 401 and sent_token and response.headers.get("X-Error-Code") != "RepoNotFound":
        return "bad token", detail
    by_status: dict[int, Reason] = {
        401: "absent",
        404: "absent",
        403: "forbidden",
        429: "rate limit",
    }
    return by_status.get(status, "hub error"), detail
