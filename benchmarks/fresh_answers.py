"""Grade a set of answers that were written without sight of the keys.

python -m benchmarks.fresh_answers SET

Prints each answer whose result is not the one in its header, then the totals. Whether a diagnosis
is true is for a reader to say, by putting it in the header. The environment variable SHEET=NN
limits the run to one worksheet.
"""

import argparse
from collections import Counter
from functools import cache

from course_kit.checking.feedback.cards import as_text
from tests.exercises.answers import key_of
from tests.exercises.fresh_answers import answers, told


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", help="a folder in tests/exercises/fresh")
    parser.add_argument("--unnamed", action="store_true", help="print unnamed wrong answers too")
    options = parser.parse_args()
    key = cache(key_of)
    count: Counter[str] = Counter()
    for answer in answers(options.set):
        result = answer.graded(key(answer.sheet, answer.name))
        label = "right" if answer.right else "wrong"
        count[label] += 1
        count["passed" if answer.right else "failed"] += result.passed == answer.right
        if not answer.right:
            count["named" if result.mistakes else "step" if result.step else "neither"] += 1
        differs = (result.passed, told(result)) != (answer.right, answer.told)
        if differs or (options.unnamed and not result.passed and not result.mistakes):
            print(f"{answer.place} {answer.name}, {label}: {answer.note}")
            print(f"    [{told(result)}] {as_text(result)}")
    print(f"right answers that pass: {count['passed']} of {count['right']}")
    print(f"wrong answers that fail: {count['failed']} of {count['wrong']}")
    print(f"named: {count['named']}; only a step: {count['step']}; neither: {count['neither']}")


if __name__ == "__main__":
    main()
