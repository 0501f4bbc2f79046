"""A small exam whose answers can be worked out by hand, and ways to sit it."""

import json
import re
from types import SimpleNamespace

from course_tools.grading.exams.writing import Options, write_exam
from tests.tools.grading.classroom import written

PRIVATE = """
from course_kit.questions import Question, family


@family("Two layers")
def two_layers(rng):
    a, b, n = rng.whole(100, 999), rng.whole(100, 999), rng.whole(3, 99)
    question = Question(f"A model has {n} linear layers from {a} to {b} channels, with biases.")
    part = question.ask("layer", "How many parameters does one have?", a * b + b, working="SECRET")
    part.mistake("no_bias", "You left out the bias.", a * b)
    question.ask("total", "And all of them?", lambda layer: n * layer, points=2)
    return question
"""
LAYERS, FULL = "q2_two_layers", 5  # after the course's next_token_loss, which has 2 points


def set_exam(root, roster, **options):
    """`roster` is a sheet's text. The exam is in `root/exam`."""
    if not (root / "exam").exists():
        private = [written(root / "mine.py", options.pop("source", PRIVATE))]
        options = {"questions": ["next_token_loss"], "private": private} | options
    return write_exam(written(root / "roster.csv", roster), root / "exam", Options(**options))


def sizes(exam, name):
    """Read from the paper, as its student would."""
    text = (exam / f"papers/{name}.ipynb").read_text("utf-8")
    n, a, b = map(int, re.search(r"has (\d+) linear layers from (\d+) to (\d+)", text).groups())
    return SimpleNamespace(n=n, a=a, b=b, layer=a * b + b)


def values(exam, name):
    text = "".join(line for c in load(exam, name, "worked")["cells"] for line in c["source"])
    return dict(re.findall(r"(q\d+_\w+) = (.*?)  #", text))


def load(exam, name, kind="papers"):
    return json.loads((exam / f"{kind}/{name}.ipynb").read_bytes())


def sit(exam, name, answers=None, after=(), **changes):
    """The paper with its right answers, or these, typed in. `after` are cells below question 2."""
    answers = (values(exam, name) if answers is None else answers) | changes
    notebook = load(exam, name)
    for cell in notebook["cells"]:
        cell["source"] = re.sub(
            r"(?m)^(\w+) = None", lambda m: f"{m[1]} = {answers.get(m[1])}", "".join(cell["source"])
        )
    notebook["cells"][-2:-2] = [{"cell_type": kind, "source": source} for kind, source in after]
    return json.dumps(notebook).encode()


def outcome(rows):
    return {name: (row["total"], row["status"]) for name, row in rows.items()}


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
