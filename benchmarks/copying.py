"""How many planted copies are found in made-up classes, and how many honest students are listed.

    python -m benchmarks.copying --worksheet 01 --seeds 10

The constants of the search were chosen on seeds below 100, so this starts at 100.
"""

import argparse
import time
from collections import Counter

from course_tools.catalogue import graded_sheets
from tests.tools.grading.copied_class import KINDS, copied_class, pairs_in, search


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worksheet", action="append", help="of part one; may be repeated")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--students", type=int, default=200)
    options = parser.parse_args()
    missed: Counter[str] = Counter()
    for sheet in graded_sheets(options.worksheet or ["01"]):
        found, innocent, verbatim, seconds = [], [], 0, 0.0
        for seed in range(100, 100 + options.seeds):
            made = copied_class(sheet.name, seed, options.students)
            start = time.process_time()
            findings = search(sheet.name, made.work)
            seconds += time.process_time() - start
            listed = pairs_in(findings)
            found.append(len(listed & made.planted.keys()))
            innocent.append(len(listed - made.planted.keys()))
            verbatim += len(findings.references)
            missed.update(kind for pair, kind in made.planted.items() if pair not in listed)
        print(
            f"{sheet.name}: found {found} of {len(KINDS)}; innocent pairs {innocent}; "
            f"{verbatim} taken for the solutions' text; {seconds / options.seeds:.2f} s a class",
            flush=True,
        )
    for kind, count in missed.most_common():
        print(f"missed {count}: {kind}")


if __name__ == "__main__":
    main()
