"""Finds and starts a browser of the Chromium family."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import Error, expect, sync_playwright

NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge")

expect.set_options(timeout=60_000)  # a page's own default does not apply to `expect`


class NoBrowserError(Exception):
    pass


@contextmanager
def browser():
    with sync_playwright() as playwright:
        started = _launch(playwright.chromium)
        try:
            yield started
        finally:
            started.close()


def _launch(chromium):
    if chosen := os.environ.get("COURSE_BROWSER"):  # if this one fails, that is no reason to skip
        return chromium.launch(executable_path=shutil.which(chosen) or chosen)
    on_path = [{"executable_path": path} for name in NAMES if (path := shutil.which(name))]
    errors = []
    for where in [*on_path, {"channel": "chrome"}, {"channel": "msedge"}, {}]:
        try:
            return chromium.launch(**where)
        except Error as error:
            errors.append(error.message.splitlines()[0])
    raise NoBrowserError(
        "no browser would start: install Chromium, Chrome or Edge, run `playwright install "
        f"chromium`, or set COURSE_BROWSER to one ({errors[0]})"
    )
