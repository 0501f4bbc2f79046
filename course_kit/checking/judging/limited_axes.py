"""Finds an answer that is written for one number of axes, where the statement allows others."""

from course_kit.checking.judging.diagnosis import Diagnosis, is_telling
from course_kit.checking.judging.errors import miscounted_axes
from course_kit.checking.judging.trial import Trial
from course_kit.checking.wording import listed


def limited_axes(trials: list[Trial], explained: set[int]) -> tuple[Diagnosis, set[int]] | None:
    """The diagnosis, and the cases that fail for their number of axes."""
    by_axes: dict[int, list[int]] = {}
    for number, trial in enumerate(trials):
        if trial.case.read == "output":
            by_axes.setdefault(trial.axes, []).append(number)

    def raised(cases: list[int]) -> list[bool]:
        return [trials[n].outcome.failure is not None for n in cases]

    def is_sound(n: int) -> bool:
        return trials[n].right or (n in explained and is_telling(trials[n].got))

    runs = [axes for axes, cases in by_axes.items() if not any(raised(cases))]
    sound = [axes for axes in runs if all(map(is_sound, by_axes[axes]))]
    # With more slips than this one, only an error shows which numbers of axes are not provided for.
    fails = [
        axes
        for axes, cases in by_axes.items()
        if not any(map(is_sound, cases)) and (sound or 2 * sum(raised(cases)) >= len(cases))
    ]
    works = sorted(sound or set(runs) - set(fails))
    failures = [trials[n].outcome.failure for axes in fails for n in by_axes[axes]]
    is_right = all(trials[n].right for axes in works for n in by_axes[axes])
    is_said = is_right or any(failure and miscounted_axes(failure) for failure in failures)
    is_said &= len(works) + len(fails) == len(by_axes)
    # A single case may run by its sizes alone, so it must be right, or an error must name axes.
    if not fails or sum(len(by_axes[axes]) for axes in works) < 2 - is_said:
        return None
    if any(min(works) < axes < max(works) for axes in fails):
        return None
    detail = (
        f"It {'gives the right numbers' if is_right else 'runs'} on the cases whose first "
        f"argument has {_either(works)} {'axis' if works == [1] else 'axes'}, and fails those "
        f"with {_either(sorted(fails))}."
    )
    if min(fails) > max(works):
        id, message = "only_unbatched", "Your code does not allow for more leading batch axes."
    elif max(fails) < min(works):
        id, message = "only_batched", "Your code counts on a batch axis that need not be there."
    else:
        id, message = "fixed_axes", "Your code counts on one exact number of axes."
    advice = "Count axes from the end, and look out for `.T`, `len(x)`, `axis=1` and the like."
    if not (is_said or any(failures)):
        advice = f"(Another slip could have that effect too.) {advice}"
    return Diagnosis(id, message, detail=f"{detail} {advice}"), {
        n for a in fails for n in by_axes[a]
    }


def _either(numbers: list[int]) -> str:
    return listed([*map(str, numbers)]).replace(" and ", " or ")
