"""A made-up class with written answers, its marking server, and markers at a keyboard."""

import itertools
import random
import re
import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import expect

from course_tools.grading.folder import GradeFolder
from course_tools.grading.marking_page.address import Address
from course_tools.grading.marking_page.app import create_app
from course_tools.grading.marking_page.desk import Desk
from course_tools.grading.marking_page.publisher import Publisher
from course_tools.grading.marks.log import open_log
from course_tools.grading.marks.markable import digest
from tests.tools.grading.classroom import FULL, grade, lay_out, notebook, written

WHY, COLUMN = "why_scale", "Worksheet 01"
TOKEN = {"X-Token": "secret"}
# An answer makes the guide's three points, or not, by having a sentence with one of these words.
WORDS = ("gaps", "variance", "gradient")
_POINTS = (
    ("Softmax reacts to the gaps between scores.", "Wide gaps put all the weight on one key."),
    (
        "The variance of the dot product is $d_k$.",
        r"Its variance grows, so divide by $\sqrt{d_k}$.",
    ),
    ("A saturated softmax passes no gradient.", "The gradient vanishes and training stalls."),
)
_OTHER = ("It prevents overflow.", "The ranking stays the same.", "My friend is partly right.")
MARKUP = '<img src=x onerror="document.title = 1"><script>document.title = 1</script> <b>bold</b>'
ANSWERS = [
    ("ada", 1, "The variance of the dot product is $d_k$, so the gaps between scores grow."),
    ("bob", 2, "It prevents overflow."),
    ("cyd", 3, "It  prevents\noverflow."),
    ("dee", 4, f"The gradient vanishes. {MARKUP}"),
    ("eve", 5, "The variance of a dot product is $d_k$, and so the gaps between the scores grow."),
]


def made_up_answers(size, seed=0):
    """One in ten is one of a few stock answers, and the others all differ."""
    rng = random.Random(seed)
    for number in itertools.islice(itertools.count(), size):
        if number % 10 == 0:
            yield _OTHER[number % 3]
        else:
            made = [rng.choice(ways) for ways in _POINTS if rng.random() < 0.6]
            yield " ".join([*made, rng.choice(_OTHER), f"I tried a width of {number + 16}."])


def answering(text, **answers):
    return notebook(why_scale=f"why_scale = {text!r}", **answers)


def graded_class(root, answers):
    """Student n has the id 1000 + n, and the gradebook's column is out of all the points."""
    ids = range(1000, 1000 + len(answers))
    files = {
        f"s{id}x_{id}_9{id}_hw.ipynb": answering(a) for id, a in zip(ids, answers, strict=True)
    }
    book = f"Student,ID,Section,{COLUMN} (7)\nPoints Possible,,,{FULL + 3}\n"
    book += "".join(f"s{id}x,{id},A,\n" for id in ids)
    gradebook = written(root / "book.csv", book)
    grade(lay_out(root / "in", files), root / "out", gradebook=gradebook, column=COLUMN)
    return root / "out"


@contextmanager
def client_for(out):
    """For requests without a server or a browser."""
    with open_log(out / "marks.sqlite") as log:
        desk = Desk(GradeFolder(out), log, Publisher(out))
        yield create_app(desk, Address(1, "folder", TOKEN["X-Token"])).test_client()


def submission_view(out, student):
    with client_for(out) as client:
        return client.get(f"/api/submission/{digest(student)}", headers=TOKEN).json["html"]


class Server:
    """`course mark`, as a process of its own."""

    def __init__(self, out):
        self.command = [sys.executable, "-m", "course_tools", "mark", out, "--no-browser"]

    def start(self, *options):
        self.process = subprocess.Popen(
            [*self.command, *options], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        line = self.process.stdout.readline()
        self.url = re.search(r"http://\S+", line)[0]
        return self

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def stop(self):
        self.process.terminate()
        return self.process.communicate(timeout=120)[0]

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.kill()


class Marker:
    def __init__(self, browser, url, name, **options):
        self.page = page = browser.new_context(**options).new_page()
        self.errors = []
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("dialog", lambda dialog: dialog.accept())
        page.set_default_timeout(60_000)
        page.goto(url)
        page.wait_for_selector("#who[open]")
        page.keyboard.type(f"{name}\n")
        page.wait_for_selector("#questions tr")

    def open(self, link=WHY, shows="#items .item"):
        self.page.get_by_role("link", name=link).press("Enter")
        self.page.wait_for_selector(shows)
        return self

    def reload(self):
        self.page.reload()
        self.page.wait_for_selector("#items .item")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def text(self, selector):
        return self.page.inner_text(selector)

    def sees(self, selector, text):
        expect(self.page.locator(selector)).to_contain_text(text)

    def find(self, words):
        self.press(*["ArrowLeft"] * len(ANSWERS))
        for _ in ANSWERS:
            if words in self.text("#answer"):
                return self
            self.press("ArrowRight")
        raise AssertionError(f"no answer has {words!r}")

    def mark_one(self):
        """Read the answer, tick the points that it makes, and go on."""
        answer = self.page.text_content("#answer")
        self.press(*[str(n) for n, word in enumerate(WORDS, 1) if word in answer] or "0", "Enter")
