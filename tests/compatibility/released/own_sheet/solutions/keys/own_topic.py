"""A teacher's key, with all of a sheet's exercises in one file."""

from course_tools.publishing.exercise import Function, Value, Written, case
from course_tools.publishing.inputs import normals

COMMON = {"minutes": 2, "section": "Lengths", "hints": ["A nudge.", "The idea.", "The steps."]}

UNIT = Function("unit_rows", groups={"one row": 1, "matrices": 2}, **COMMON)


@UNIT.cases
def _(rng):
    yield case("a row", "one row", *normals(rng, (4,)))
    yield case("a matrix", "matrices", *normals(rng, (2, 3)))


UNIT.mistake("one_length", "You take one length for all rows.", {"axis=-1, keepdims=True": ""})


@UNIT.mistake("no_root", "You divide by the squared length.")
def _(x):
    return x / (x * x).sum(axis=-1, keepdims=True)


TOTAL = Value("d4_total", points=1, **COMMON)
TOTAL.mistake("tied", "The head has its own matrix.", 19_922_944)

WHY = Written("why_unit", points=2, guide="Two points for the effect of length.", **COMMON)
