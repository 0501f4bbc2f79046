"""A small worksheet with keys made by hand, and a way to grade variations on it."""

import numpy as np

from course_kit.checking.data.keys import FORMAT, WHOLE, Call, Case, Expected, Key, Probe, Sheet
from course_kit.checking.data.plain import pack
from course_tools.sandbox.coordinator.pool import grade_work
from course_tools.sandbox.limits import Limits
from course_tools.sandbox.work import Work

GIVEN = "import numpy as np\n\nfrom course_kit import check, hint"
DEMONSTRATION = "width = 4\nraise SystemError(open('demonstration ran', 'w'))"
STARTERS = {
    "softmax": 'def softmax(x, axis=-1):\n    """Weights."""\n    raise NotImplementedError',
    "mix": "def mix(scores, values):\n    raise NotImplementedError",
    "linear_size": "def linear_size(n_in, n_out):\n    raise NotImplementedError",
    "total": "total = None",
    "why": 'why = """\n"""',
}
ANSWERS = {
    "softmax": (
        "def softmax(x, axis=-1):\n"
        "    e = np.exp(x - x.max(axis=axis, keepdims=True))\n"
        "    return e / e.sum(axis=axis, keepdims=True)"
    ),
    "mix": "def mix(scores, values):\n    return softmax(scores) @ values",
    "linear_size": "def linear_size(n_in, n_out):\n    return n_in * n_out + n_out",
    "total": "total = 20",
    "why": 'why = "Because."',
}
FULL = {"softmax": 1, "mix": 1, "linear_size": 1, "total": 1}
SHORT = Limits(seconds=0.25, memory_mb=200, processes=4, output_mb=1)


def _key(name, kind, trials, **probe):
    cases = [
        Case(f"case {number}", Call([*map(pack, arguments)])) if arguments else Case(WHOLE)
        for number, (arguments, _) in enumerate(trials)
    ]
    return Key(
        "small",
        Probe(name, kind, STARTERS[name], cases, **probe),
        groups={"all": 1},
        hints=["One.", "Two.", "Three."],
        section="Section",
        expected=[Expected("all", pack(value), 1e-6) for _, value in trials],
    )


_WEIGHTS = np.array([[0.25, 0.75], [0.5, 0.5], [0.9, 0.1]])
_VALUES = np.array([[4.0, 0.0], [0.0, 8.0]])
KEYS = [
    _key(
        "softmax",
        "function",
        [([np.log(_WEIGHTS) + 3], _WEIGHTS), ([np.log(_WEIGHTS.T) + 900, 0], _WEIGHTS.T)],
        parameters=["x", "axis"],
        ready_made=["course_lib.attention.softmax"],
    ),
    _key(
        "mix",
        "function",
        [([np.log(_WEIGHTS), _VALUES], np.array([[1, 6], [2, 4], [3.6, 0.8]]))],
        parameters=["scores", "values"],
        twins={"softmax": "course_lib.attention.softmax"},
    ),
    _key("linear_size", "function", [([3, 5], 20), ([7, 2], 16)], parameters=["n_in", "n_out"]),
    _key("total", "value", [(None, 20)], twins={"softmax": "course_lib.attention.softmax"}),
    _key("why", "written", []),
]
SHEET = Sheet(FORMAT, "small", "A small sheet", list(STARTERS), [GIVEN], [DEMONSTRATION])
SHEETS = {"small": (SHEET, KEYS)}


def notebook(before=(), after=(), checks=True, **answers):
    """The solved sheet. An answer may be replaced by a cell, a list of cells, or None."""
    cells = [GIVEN, *before]
    for name, source in (ANSWERS | answers).items():
        cells += [source] if isinstance(source, str) else source or []
        cells += [f'check("{name}", {name})', f'hint("{name}")'] if checks else []
    return [*cells, DEMONSTRATION, *after]


def grade(notebooks, limits=SHORT, jobs=4, private=()):
    """Each notebook's `Graded`, under the same name."""
    work = (Work(name, "small", cells) for name, cells in notebooks.items())
    graded = grade_work(work, SHEETS, jobs=jobs, limits=limits, private=list(private))
    return {one.id: one for one in graded}


def result(graded, name):
    return next(result for result in graded.results if result.name == name)


def scores(graded):
    return {result.name: result.score for result in graded.results if result.name != "why"}


def reporting(code):
    """A notebook whose written answer says what `code` left in `found`, or what it raised."""
    return notebook(
        why=f"try:\n    found = 'done'\n    exec({code!r})\nexcept Exception as error:\n"
        "    found = type(error).__name__\nwhy = f'<{found}>'"
    )


def report(graded):
    assert scores(graded) == FULL
    return result(graded, "why").text.strip()[1:-1]
