"""Who is falling behind, and which mistakes come back from one folder to the next."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from course_tools.grading.term.parts import Part
from course_tools.grading.term.totals import Row

RECENT = 3  # folders, or the later half of a shorter term
LOW, FALL = 40, 25  # percentage points
UNFIXED = {"both_bugs_remain", "unchanged"}  # these name other bugs on each worksheet


@dataclass
class Turnout:
    """How one folder went."""

    counts: Counter[str]  # by the cells' state
    quartiles: list[float]  # of those who have a score; empty if nobody has

    @property
    def median(self) -> float | None:
        return self.quartiles[1] if self.quartiles else None


@dataclass
class Persisting:
    mistake: str
    exercise: str  # the one that `explanation` is from
    explanation: str
    shares: dict[str, float]  # by folder: the percentage of its students who made it
    again: list[tuple[Row, list[str]]]  # those who made it in several folders, with these


def turnout(rows: Sequence[Row], part: str) -> Turnout:
    cells = [row.cells[part] for row in rows]
    scores = [cell.percent or 0 for cell in cells if cell.state == "scored"]
    quartiles = statistics.quantiles(scores, method="inclusive") if scores[1:] else scores * 3
    return Turnout(Counter(cell.state for cell in cells), quartiles)


def recent_of(names: Sequence[str]) -> list[str]:
    return list(names[-min(RECENT, (len(names) + 1) // 2) :])


def falling_behind(
    rows: Sequence[Row], turnouts: dict[str, Turnout]
) -> list[tuple[Row, list[str]]]:
    """With the reasons; the lowest in the recent folders first."""
    recent = recent_of(list(turnouts))

    def lately(row: Row) -> float:
        scores = [score for name in recent if (score := row.cells[name].percent) is not None]
        return statistics.fmean(scores)

    found = [(row, reasons) for row in rows if (reasons := list(_reasons(row, recent, turnouts)))]
    return sorted(found, key=lambda pair: lately(pair[0]))


def _reasons(row: Row, recent: list[str], turnouts: dict[str, Turnout]) -> Iterator[str]:
    """A fall is measured against the class, so that a hard worksheet lists nobody."""
    missing = [name for name in recent if row.cells[name].state == "missing"]
    if len(missing) >= min(2, len(recent)):
        yield f"missed {' and '.join(missing)}" if row.has_work else "has handed in nothing"
    scores = {name: c.percent or 0 for name, c in row.cells.items() if c.state == "scored"}
    leads = {name: score - (turnouts[name].median or 0) for name, score in scores.items()}
    now, before = [n for n in scores if n in recent], [n for n in scores if n not in recent]
    if now and (mean := statistics.fmean(map(scores.__getitem__, now))) < LOW:
        yield f"recent work averages {int(mean)}%"
    if now and before:
        lead, earlier = (statistics.fmean(map(leads.__getitem__, each)) for each in (now, before))
        if lead < 0 and earlier - lead >= FALL:
            yield f"down {earlier - lead:.0f} points against the class"


def persisting(rows: Sequence[Row], parts: Sequence[Part]) -> list[Persisting]:
    """The keys give one kind of mistake the same name on every worksheet."""
    made: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    sizes: Counter[str] = Counter()
    for at, row in enumerate(rows):
        for name, entry in ((name, cell.entry) for name, cell in row.cells.items() if cell.entry):
            sizes[name] += 1
            for mistake in entry.mistakes - UNFIXED:
                made[mistake][at].append(name)
    found = []
    for mistake, makers in made.items():
        if again := [(rows[at], names) for at, names in makers.items() if len(names) > 1]:
            counts = Counter(name for names in makers.values() for name in names)
            latest = next(part for part in reversed(parts) if counts[part.name])
            ((exercise, explanation), _), *_ = latest.explanations[mistake].most_common()
            shares = {name: 100 * count / sizes[name] for name, count in counts.items()}
            again.sort(key=lambda pair: -len(pair[1]))
            found.append(Persisting(mistake, exercise, explanation, shares, again))
    return sorted(found, key=lambda each: (-len(each.again), each.mistake))
