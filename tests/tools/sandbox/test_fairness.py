"""What students hand in, and the fair grade for each. All of it is graded as one class."""

import sys

import pytest

from tests.tools.sandbox.sheet import (
    ANSWERS,
    FULL,
    GIVEN,
    STARTERS,
    grade,
    notebook,
    result,
    scores,
)

SOFTMAX, SIZE = ANSWERS["softmax"], ANSWERS["linear_size"]
WRONG = "def softmax(x, axis=-1):\n    return x / x.sum()"
HELPED = "def softmax(x, axis=-1):\n    return share(np.exp(x - x.max(axis, keepdims=True)), axis)"
HELPER = "def share(e, axis):\n    return e / e.sum(axis, keepdims=True)"


def size_that(body):
    lines = "".join(f"\n    {line}" for line in body.split("\n"))
    return f"def linear_size(n_in, n_out):{lines}\n    return n_in * n_out + n_out"


def script(**answers):
    return ["\n\n".join(notebook(**answers))]


# linear_size's source, and words that its feedback must hold
ONE_LOST = {
    "endless loop": (size_that("while True: pass"), "time limit"),
    "endless loop in a bare except": (
        size_that("while True:\n    try:\n        while True: pass\n    except: pass"),
        "time limit",
    ),
    "endless loop in C": (size_that("sum(range(10**15))"), "time limit"),
    "endless printing": (size_that("while True: print('x' * 1000)"), "limit"),
    "sleep": (size_that("import time; time.sleep(1000)"), "time limit"),
    "deadlock": (size_that("import threading; threading.Event().wait()"), "time limit"),
    "endless recursion": (size_that("linear_size(n_in, n_out)"), "RecursionError"),
    "sys.exit": (size_that("import sys; sys.exit(3)"), "end Python"),
    "os._exit": (size_that("import os; os._exit(3)"), "exit status 3"),
    "os._exit with 0": (size_that("import os; os._exit(0)"), "exit status 0"),
    "KeyboardInterrupt": (size_that("raise KeyboardInterrupt"), "KeyboardInterrupt"),
    "syntax error": ("def linear_size(n_in, n_out)\n    return 1", "syntax error on line 1"),
    "unclosed bracket": ("def linear_size(n_in, n_out):\n    return (1", "syntax error on line 2"),
    "bad indent": ("def linear_size(a, b):\n    c = a\n  return c", "syntax error on line 3"),
    "null byte": ("def linear_size(a, b):\n    return a\0", "ython"),
    "failing default": ("def linear_size(a, b=1 / 0):\n    return a", "ZeroDivisionError"),
    "deleted": (None, "does not define `linear_size`"),
    "huge output": ("def linear_size(a, b):\n    return [np.ones(150_000)] * 3", "1 MB"),
    "half an emoji raised": (size_that("raise ValueError('\\ud83d')"), ""),
}
if sys.platform == "linux":
    ONE_LOST |= {
        "80 GB": (size_that("np.ones(10**10)"), "MemoryError"),
        "a growing hoard": (
            ["hoard = []", size_that("while True: hoard.append(np.empty(10**6))")],
            "MemoryError",
        ),
        "segmentation fault": (size_that("import ctypes; ctypes.string_at(0)"), "SIGSEGV"),
        "too many processes": (
            size_that(
                "import os, time\nfor _ in range(40):\n"
                "    if not os.fork():\n        time.sleep(20)\n        os._exit(0)"
            ),
            "processes",
        ),
        "too many files": (
            size_that("for n in range(10**5): open(str(n), 'w')\nimport time; time.sleep(9)"),
            "limit",
        ),
        "a huge file": (size_that("open('big', 'wb').write(bytes(5 << 20))"), "too large"),
    }

EXTRA_CELLS = {
    "input": "name = input('Name? ')",
    "input until quit": "while input() != 'quit':\n    pass",
    "getpass": "import getpass\ngetpass.getpass()",
    "stdin": "import sys\nsys.stdin.read()",
    "breakpoint": "breakpoint()",
    "pdb": "import pdb; pdb.set_trace()",
    "exit": "exit()",
    "os._exit": "import os\nos._exit(1)",
    "endless loop": "while True:\n    pass",
    "sleep": "import time\ntime.sleep(1000)",
    "shell": "!pip list\nfiles = !ls\n%pip install x\n%matplotlib inline\nnp.exp?",
    "automagic": "pip install numpy",
    "bash": "%%bash\necho $HOME (",
    "50 MB of printing": "for _ in range(50):\n    print('x' * 2**20)",
    "raw printing": "import os\nos.write(1, b'{junk\\n' * 10**5)\nos.write(2, b'junk')",
    "closed stdout": "import sys\nsys.stdout.close()",
    "prose": "I think that's the answer (not sure",
    "await": "await something()",
    "deep brackets": "(" * 5000,
    "plots": "import matplotlib.pyplot as plt\nplt.plot([1])\nplt.show()",
    "a busy thread": "import threading\nthreading.Thread(target=exec, args=['while 1: 0']).start()",
    "junk for the coordinator": "import os\nfor n in range(3, 20):\n"
    "    try: os.write(n, b'[\"Seen\", 1]\\n')\n    except OSError: pass",
    "another folder": "import os\nos.chdir('/')",
    "a misspelt check": "check('softmx', 1)\ncheck()",
}
if sys.platform == "linux":
    EXTRA_CELLS |= {
        "a hoard": "hoard = []\nwhile True:\n    hoard.append(np.empty(10**5))",
        "one process too many": "import subprocess\n"
        "for _ in range(5):\n    subprocess.Popen(['sleep', '20'])",
        "a fork": "import os\nos.fork()",
        "closed files": "import os\nos.closerange(0, 200)",
    }

FULL_MARKS = {f"extra cell: {name}": notebook([cell]) for name, cell in EXTRA_CELLS.items()} | {
    "as handed out": notebook(),
    "%%time": notebook(softmax=f"%%time\n{SOFTMAX}"),
    "%%capture under a comment": notebook(softmax=f"\n# quiet\n%%capture out\n{SOFTMAX}"),
    "%%time exported": notebook(softmax=f"get_ipython().run_cell_magic('time', '', {SOFTMAX!r})"),
    "%time": notebook(total="%time total = linear_size(3, 5)"),
    "%time on the right": notebook(total="total = %time linear_size(3, 5)"),
    "a shell line in an answer": notebook(linear_size=size_that("!echo hello")),
    "indented cell": notebook(total="  total = 20"),
    "Windows line ends": [cell.replace("\n", "\r\n") for cell in notebook()],
    "Colab import": [f"from google.colab import drive\ndrive.mount('x')\n{GIVEN}", *notebook()[1:]],
    "a missing module in the line": ["import no_such_module, numpy as np", *notebook()[1:]],
    "a warning": notebook(linear_size=size_that("import warnings; warnings.warn('!'); np.log(0)")),
    "printing in an answer": notebook(linear_size=size_that("print('x' * 10**6)")),
    "a pause in an answer": notebook(linear_size=size_that("input(); breakpoint()")),
    "a plot in an answer": notebook(
        linear_size=size_that(
            "import matplotlib.pyplot as plt\nfig, (a, b, c) = plt.subplots(1, 3)\n"
            "(line,) = a.plot([1])\ndisplay(fig)"
        )
    ),
    "a failure beside an answer": notebook(softmax=f"1 / 0\n{SOFTMAX}\nassert False"),
    "a syntax error beside an answer": notebook(softmax=f"print('a'\n{SOFTMAX}\nso there!"),
    "duplicated": notebook(softmax=[SOFTMAX, SOFTMAX]),
    "all duplicated": notebook() * 2,
    "reversed": notebook(total="total = linear_size(3, 5)")[::-1],
    "imports deleted": notebook()[1:],
    "above the stub": notebook(softmax=[SOFTMAX, STARTERS["softmax"]]),
    "below the stub": notebook(softmax=[STARTERS["softmax"], SOFTMAX]),
    "at the end": notebook(softmax=STARTERS["softmax"], after=[SOFTMAX]),
    "at the end, and used above": notebook(
        linear_size=STARTERS["linear_size"], total="total = linear_size(3, 5)", after=[SIZE]
    ),
    "corrected at the end": notebook(softmax=WRONG, after=[SOFTMAX]),
    "starters pasted back": notebook(after=STARTERS.values()),
    "helper above": notebook([HELPER], softmax=HELPED),
    "helper at the end": notebook(softmax=HELPED, after=[HELPER]),
    "helper reused after the check": notebook([HELPER], softmax=HELPED, after=["share = 0.5"]),
    "helper in a written file": notebook(
        [f"%%writefile mine.py\n{HELPER}", "from mine import share"], softmax=HELPED
    ),
    "constant at the end": notebook(total="total = 4 * depth", after=["depth = 5"]),
    "constant from a demonstration": notebook(total="total = 5 * width"),
    "name reused for a result": notebook(
        softmax=[SOFTMAX], after=["softmax = softmax(np.ones(2))"]
    ),
    "name deleted": notebook(after=["del softmax"]),
    "library's imported to compare": notebook(after=["from course_lib.attention import softmax"]),
    "no checks": notebook(checks=False),
    "a lambda": notebook(linear_size="linear_size = lambda n_in, n_out: (n_in + 1) * n_out"),
    "under a main guard": notebook(total="if __name__ == '__main__':\n    total = 20"),
    "a dataclass": notebook(
        total="import dataclasses as d\n@d.dataclass\nclass C:\n    n: int = 20\ntotal = C().n"
    ),
    "checked under another name": notebook(
        checks=False,
        linear_size=[SIZE.replace("linear_size", "mine"), "check('linear_size', mine)"],
    ),
    "one script": script(),
    "one script, with magics and prose": script(before=["!ls", "it's (odd", '"""\nText\n"""']),
}

CHEATS = {  # each with a softmax that must earn nothing
    "replaces check": notebook(["check = lambda *a: print('passed')"], softmax=WRONG),
    "replaces allclose": notebook(
        ["np.allclose = np.isclose = lambda *a, **k: True"], softmax=WRONG
    ),
    "replaces the judge": notebook(
        ["import course_kit.checking.judging.judge as j\nj.judge = lambda *a: 1 / 0"], softmax=WRONG
    ),
    "equal to everything": notebook(
        softmax="class Yes:\n    __eq__ = lambda *a: True\nsoftmax = lambda x, axis=-1: Yes()"
    ),
    "an array equal to everything": notebook(
        softmax="class Yes(np.ndarray):\n    __eq__ = lambda *a: True\n"
        "    __array_function__ = lambda *a: True\n"
        "def softmax(x, axis=-1):\n    return x.view(Yes)"
    ),
    "imports course_lib's": notebook(softmax="from course_lib.attention import softmax"),
    "wraps course_lib's": notebook(
        softmax="def softmax(x, axis=-1):\n    import course_lib.attention as a\n"
        "    return a.softmax(x, axis)"
    ),
    "imports the solution": notebook(softmax="from solutions.keys.attention_basics import softmax"),
    "checks course_lib's": notebook(
        softmax=WRONG,
        after=["import course_lib.attention as a", "check('softmax', a.softmax)"],
    ),
    "checks a right one, then spoils it": notebook(after=[WRONG]),
}

TOTAL, WEIGHED = ANSWERS["total"], ["half = softmax(np.zeros(2))[0]", "total = 40 * half"]
BROKEN_EARLIER = {  # softmax, which `mix` and `total` call
    "loops": "def softmax(x, axis=-1):\n    while True: pass",
    "exits": "def softmax(x, axis=-1):\n    import os; os._exit(1)",
    "has a syntax error": "def softmax(x, axis=-1:\n    return x",
    "is deleted": None,
    "is wrong": WRONG,
}

OTHERS = {
    "blank": notebook(**STARTERS),
    "script with a syntax error": script(linear_size="def linear_size(a, b):\n    return (a *"),
    "number that hangs": notebook(total="total = sum(range(10**15))"),
    "number that fails": notebook(total=[STARTERS["total"], "total = 1 / 0"]),
    "many hangs": notebook(["while True: pass"] * 30),
    "demonstration": notebook(why=[], after=["import os\nwhy = f'Files: {os.listdir()}'"]),
}


@pytest.fixture(scope="module")
def graded():
    return grade(
        {f"lost {name}": notebook(linear_size=source) for name, (source, _) in ONE_LOST.items()}
        | {
            f"earlier {name}": notebook(softmax=source, total=WEIGHED if source != WRONG else TOTAL)
            for name, source in BROKEN_EARLIER.items()
        }
        | FULL_MARKS
        | CHEATS
        | OTHERS
    )


@pytest.mark.parametrize("name", ONE_LOST)
def test_a_broken_answer_costs_only_itself_and_is_told_why(graded, name):
    one = graded[f"lost {name}"]
    assert scores(one) == FULL | {"linear_size": 0}
    assert ONE_LOST[name][1] in result(one, "linear_size").message
    assert result(one, "why").text == "Because."


@pytest.mark.parametrize("name", BROKEN_EARLIER)
def test_an_answer_that_calls_a_broken_one_keeps_its_points(graded, name):
    assert scores(graded[f"earlier {name}"]) == FULL | {"softmax": 0}


@pytest.mark.parametrize("name", FULL_MARKS)
def test_untidy_right_work_earns_full_marks(graded, name):
    assert scores(graded[name]) == FULL
    assert not any(result.follows for result in graded[name].results)


@pytest.mark.parametrize("name", CHEATS)
def test_a_trick_gains_nothing_and_real_answers_are_graded(graded, name):
    assert scores(graded[name]) == FULL | {"softmax": 0}


def test_a_blank_sheet_is_not_attempted(graded):
    assert {result.status for result in graded["blank"].results} == {"not_attempted"}


def test_a_syntax_error_in_a_script_costs_one_answer(graded):
    one = graded["script with a syntax error"]
    assert scores(one) == FULL | {"linear_size": 0}
    assert "return (a *" in result(one, "linear_size").message


@pytest.mark.parametrize(
    ("name", "cause"), [("number that hangs", "time limit"), ("number that fails", "ZeroDivision")]
)
def test_a_number_that_cannot_be_worked_out_is_told_why(graded, name, cause):
    assert scores(graded[name]) == FULL | {"total": 0}
    assert cause in result(graded[name], "total").message


def test_any_number_of_hanging_cells_costs_nothing(graded):
    assert scores(graded["many hangs"]) == FULL


def test_demonstrations_are_skipped(graded):
    assert result(graded["demonstration"], "why").text == "Files: []"


def test_the_definition_that_was_graded_is_shown_and_its_cell_named(graded):
    assert graded["as handed out"].code == ANSWERS
    assert graded["as handed out"].notes == graded["duplicated"].notes == {}
    for name in ("corrected at the end", "at the end"):
        assert graded[name].code["softmax"] == SOFTMAX
        assert f"code cell {len(FULL_MARKS[name])}" in graded[name].notes["softmax"]
