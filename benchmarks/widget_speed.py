"""Time each widget from a control's change to its new SVG, beside a matplotlib bar chart.

python benchmarks/widget_speed.py [PART_OF_A_NAME]
"""

import io
import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from course_kit.drawing import Explorer, figure
from course_lib.errors import CourseError
from tests.kit.pictures.discovery import explorer_functions, make, needs_network, other_values

LIMIT_MS = 100


def redraw_times(explorer: Explorer) -> list[float]:
    times = []
    for control in explorer.controls.values():
        for value in [*other_values(control), control.value]:
            start = time.perf_counter()
            control.value = value
            times.append(1000 * (time.perf_counter() - start))
    return times


def matplotlib_time() -> float:
    start = time.perf_counter()
    fig, ax = figure()
    ax.bar(range(8), range(8))
    fig.savefig(io.BytesIO(), format="png")
    return 1000 * (time.perf_counter() - start)


def main(wanted: str = "") -> int:
    peer = statistics.median(matplotlib_time() for _ in range(5))
    print(f"One matplotlib bar chart takes {peer:.0f} ms.\n")
    print(f"{'widget':52}{'median ms':>10}{'worst ms':>10}{'of matplotlib':>15}")
    any_slow = False
    for name, function in explorer_functions().items():
        if wanted not in name:
            continue
        try:
            explorer = make(function)
        except (OSError, CourseError) as error:
            if not needs_network(function):
                raise
            print(f"{name:52}skipped: {error}")
            continue
        times = redraw_times(explorer)
        median, slow = statistics.median(times), max(times) > LIMIT_MS and not explorer.busy
        note = "  too slow" if slow else "  shows that it is busy" if explorer.busy else ""
        print(f"{name:52}{median:10.1f}{max(times):10.1f}{median / peer:14.2f}x{note}")
        any_slow |= slow
    return int(any_slow)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:2]))
