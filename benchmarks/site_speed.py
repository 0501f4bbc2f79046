"""From a cold page of the browser edition to the first check: the time, and the bytes fetched.

python -m benchmarks.site_speed [--site DIR]

Each round has a new browser with nothing cached, and a loopback server that compresses nothing.
The peer is the same steps in JupyterLab, already installed, from the start of its server.
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

from course_tools.catalogue import graded_sheets
from course_tools.distribution.site.build import write_site
from tests.browser.chromium import browser
from tests.browser.lab import Notebook, open_lab
from tests.site.solving import answer, shows
from tests.site.visitor import serve, visit

WORKSHEET = "exercises/01_attention_basics.ipynb"
SOFTMAX = "def softmax(x, axis=-1):\n    return np.exp(x) / np.exp(x).sum()"
MOST_SECONDS, MOST_MB = 15, 25


def first_check(notebook: Notebook) -> None:
    notebook.run_cell(notebook.find_code("import numpy"))
    shows(answer(notebook, "def softmax", SOFTMAX), "✗ softmax")


def on_the_site(site: Path) -> tuple[float, float]:
    """Seconds and megabytes."""
    with browser() as chromium, serve(site) as server, visit(chromium, server, "") as student:
        start = time.perf_counter()
        first_check(student.run(WORKSHEET))
        return time.perf_counter() - start, sum(size for _, size in server.sent) / 1e6


def installed() -> float:
    start = time.perf_counter()
    with open_lab() as lab, lab.notebook(WORKSHEET) as notebook:
        first_check(notebook)
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--site", type=Path, help="a site that is already built")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if not options.site:
            write_site(Path(folder), graded_sheets([]))
        site = options.site or Path(folder)
        rounds = [(*on_the_site(site), installed()) for _ in range(options.rounds)]
    seconds, megabytes, peer = map(statistics.median, zip(*rounds, strict=True))
    each = ", ".join(f"{times[0]:.1f}" for times in rounds)
    print(f"to the first check: {seconds:.1f} s (the median of {each}); at most {MOST_SECONDS} s")
    print(f"installed JupyterLab: {peer:.1f} s, so the site takes {seconds / peer:.2f} of its time")
    print(f"fetched: {megabytes:.1f} MB; under {MOST_MB} MB is the aim")
    sys.exit(seconds > MOST_SECONDS or megabytes >= MOST_MB)


if __name__ == "__main__":
    main()
