"""One file from the Hugging Face hub. The network is used only if it was never fetched."""

import math
from pathlib import Path
from typing import Literal

import huggingface_hub as hub
from huggingface_hub import errors

Reason = Literal["bad name", "gated", "absent", "too large", "unreachable"]


class NotFetchedError(Exception):
    """Why there is no file. Each caller says, in its own words, what to do about it."""

    def __init__(self, reason: Reason, detail: str = "") -> None:
        super().__init__(detail or reason)
        self.reason = reason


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
            return Path(hub.hf_hub_download(model, filename))
    except errors.HFValidationError as error:
        raise NotFetchedError("bad name") from error
    except errors.GatedRepoError as error:
        raise NotFetchedError("gated") from error
    except (errors.RepositoryNotFoundError, errors.EntryNotFoundError) as error:
        raise NotFetchedError("absent") from error
    except Exception as error:  # each version of the hub's client has its own connection errors
        raise NotFetchedError("unreachable", type(error).__name__) from error
    raise NotFetchedError("too large")
