"""Compares a count with the right one part by part, each part being one product of sizes."""

from course_kit.checking.data.keys import Key
from course_kit.checking.wording import listed, shown

STRAY = "a term that should not be there"


def wrong_parts(key: Key, found: list[list[dict[str, float]]]) -> dict[str, str]:
    """For each part that differs, in the key's order, a sentence on what the answer has for it."""
    study = key.study
    if not (study and study.growth) or [*map(len, found)] != [*map(len, study.coefficients)]:
        return {}
    wrong: dict[str, str] = {}
    for number, case in enumerate(study.growth.cases):
        for item, want in enumerate(study.coefficients[number]):
            got = found[number][item]
            count = f"item [{item}] of your result" if len(found[number]) > 1 else "your count"
            count += f' on "{key.probe.cases[case].name}"' * (len(found) > 1)
            for sizes, right in want.items():
                if abs(got.get(sizes, 0.0) - right) > 1e-6 * abs(right):
                    name = study.parts[sizes]
                    wrong.setdefault(name, _told(name, count, sizes, got.get(sizes, 0.0), right))
            if strays := [_term(sizes, got[sizes]) for sizes in got if sizes not in want]:
                sentence = f"{count} has {listed(strays[:3])}, which the right count does not have."
                wrong.setdefault(STRAY, sentence[0].upper() + sentence[1:])
    return {name: wrong[name] for name in [*study.parts.values(), STRAY] if name in wrong}


def _told(name: str, count: str, sizes: str, yours: float, right: float) -> str:
    """A slip elsewhere can land in this term, so it is the term that is called wrong."""
    if not yours:
        return f"Multiplied out, {count} has no `{sizes}` term, which should count {name}."
    return (
        f"Multiplied out, {count} has {_term(sizes, yours)}, and that term should be "
        f"{'larger' if yours < right else 'smaller'}. It counts {name}. Either that part is "
        "wrong, or another part has the wrong sizes and has landed in this term."
    )


def _term(sizes: str, times: float) -> str:
    return f"`{shown(times)} * {sizes}`".replace("`1 * ", "`") if sizes else shown(times)
