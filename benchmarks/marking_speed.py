"""How soon the marking page shows the next answer, against its 100 ms budget.

python -m benchmarks.marking_speed

Two markers work on one question in Chromium while the grader follows in the background. The peer
is `written.html`, which has the same answers on one page.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from tests.browser import chromium
from tests.tools.grading.marking_page.serving import Marker, Server, graded_class, made_up_answers

# From the key going down until the frame after it has been drawn.
TIMER = """() => {
  window.times = [];
  addEventListener("keydown", ({ key, timeStamp }) => {
    const drawn = new MessageChannel();
    drawn.port1.onmessage = () => times.push([key, performance.now() - timeStamp]);
    requestAnimationFrame(() => drawn.port2.postMessage(null));
  }, true);
}"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=2000)
    parser.add_argument("--answers", type=int, default=300, help="that each marker marks")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as root, chromium.browser() as browser:
        out = graded_class(Path(root), list(made_up_answers(options.students)))
        peer, start = browser.new_page(), time.perf_counter()
        peer.goto((out / "written.html").as_uri())
        peer.evaluate("new Promise(requestAnimationFrame)")
        one_page = time.perf_counter() - start
        peer.close()

        with Server(out) as server:
            ann, bo = (Marker(browser, server.url, name) for name in ("Ann", "Bo"))
            start = time.perf_counter()
            ann.open()
            opening = time.perf_counter() - start
            bo.open()
            ann.page.evaluate(TIMER)
            for _ in range(options.answers):
                for marker in (ann, bo):
                    marker.mark_one()
                    time.sleep(0.1)
            times = sorted(ms for key, ms in ann.page.evaluate("times") if key == "Enter")
            start = time.perf_counter()
            ann.sees("#saving", "grades are up to date")
            following = time.perf_counter() - start

    print(f"{options.students:,} students, {len(times)} answers timed")
    print(
        f"the next answer: {statistics.median(times):.0f} ms at the median, "
        f"{times[int(0.99 * len(times))]:.0f} ms at the 99th percentile, {times[-1]:.0f} ms at most"
    )
    print(f"opening the question: {opening:.1f} s, {opening / one_page:.2f} of written.html's time")
    print(f"from the last mark to fresh grades, feedback and upload: {following:.0f} s")


if __name__ == "__main__":
    main()
