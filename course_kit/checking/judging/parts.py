"""Compares a count with the right one part by part, each part being one product of sizes."""

from course_kit.checking.data.keys import Study
from course_kit.checking.wording import shown

STRAY = "a term that should not be there"


def wrong_parts(study: Study, found: list[list[dict[str, float]]]) -> dict[str, str]:
    """For each part that differs, in the key's order, a sentence on what the answer has for it."""
    if list(map(len, found)) != list(map(len, study.coefficients)):
        return {}
    cases = zip(found, study.coefficients, strict=True)
    pairs = [pair for got, want in cases for pair in zip(got, want, strict=True)]
    wrong: dict[str, str] = {}
    for sizes in dict.fromkeys([*study.parts, *(sizes for got, _ in pairs for sizes in got)]):
        name = study.parts.get(sizes, STRAY)
        for got, want in pairs:
            yours, right = got.get(sizes, 0.0), want.get(sizes, 0.0)
            if abs(yours - right) > 1e-6 * abs(right):
                wrong.setdefault(name, _told(name, sizes, yours, right))
    return wrong


def _told(name: str, sizes: str, yours: float, right: float) -> str:
    term = f"`{shown(yours)} * {sizes}`".replace("`1 * ", "`") if sizes else shown(yours)
    if not right:
        return f"Your count has a term {term}, and the right one has none like it."
    if not yours:
        return f"Your count has no term in `{sizes}`, for {name}."
    return f"For {name} your count has {term}, which is too {'few' if yours < right else 'many'}."
