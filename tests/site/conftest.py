"""One build of the site, under a sub-path of a loopback server, and one browser."""

import subprocess
import sys
from contextlib import ExitStack

import pytest

from course_lib.errors import CourseError
from course_tools.distribution.site.downloads import fetch
from course_tools.distribution.site.tools import require_tools
from tests.browser.chromium import NoBrowserError, browser
from tests.notebooks.hub import skip_except_in_ci
from tests.site.visitor import REPOSITORY, SUB_PATH, serve, visit


@pytest.fixture(scope="package")
def build(tmp_path_factory):
    """The site's folder, and what the command printed."""
    try:
        require_tools()
        fetch()
    except CourseError as error:
        skip_except_in_ci(str(error))
    out = tmp_path_factory.mktemp("www") / SUB_PATH
    command = ["-m", "course_tools", "site", "--out", out, "--repository", REPOSITORY]
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return out, done.stdout


@pytest.fixture(scope="package")
def site(build):
    return build[0]


@pytest.fixture(scope="package")
def chromium():
    with ExitStack() as stack:
        try:
            started = stack.enter_context(browser())
        except NoBrowserError as error:
            skip_except_in_ci(str(error))
        yield started


@pytest.fixture(scope="module")
def server(site):
    with serve(site.parents[SUB_PATH.count("/") - 1]) as started:
        yield started
    assert started.elsewhere == [], "a page asked another host for something"
    assert started.not_found == []


@pytest.fixture(scope="module")
def student(chromium, server):
    """One browser profile, whose stored work lasts for the module."""
    with visit(chromium, server, SUB_PATH) as visitor:
        yield visitor
