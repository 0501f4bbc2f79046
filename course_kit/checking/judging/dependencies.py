"""Which of an answer's lines a value is computed from, by the variables that each line reads."""

import re

from course_kit.checking.data.observations import Site, Trace


def suspects(wrong: Site, right: list[Site], sites: list[Site]) -> set[int]:
    """The lines that may have spoilt a value: those behind it, and behind no right one."""
    own = [site for site in sites if site is wrong or not (site.hidden or site.elsewhere)]
    places = {id(site): place for place, site in enumerate(own)}
    cleared = _behind([places[id(site)] for site in right if id(site) in places], own, set())
    end = places[id(wrong)]
    start = max((place for place in cleared if place < end), default=end)
    # Inside a helper, it also depends on the arguments of the call, which is further down.
    calls = [n for n in range(start + 1, end) if wrong.elsewhere or own[n].number > wrong.number]
    calls += [n for n in range(start + 1, end) if own[n].name == "return"]  # of its own helpers
    return {own[n].number for n in _behind([end, *calls], own, cleared) - {end}}


def lines_after(right: Site | None, sites: list[Site]) -> set[int]:
    """The lines that compute something once the last right value is there."""
    later = sites[sites.index(right) + 1 :] if right else sites
    return {site.number for site in later if not site.elsewhere}


def unrecorded(trace: Trace, known: set[int], from_the_top: bool) -> set[int]:
    """The lines among these whose effect is no array: loops, conditions, constants and the like."""
    recorded = {site.number for site in trace.sites if not (site.is_partway or site.elsewhere)}
    start, end = 0 if from_the_top else min(known, default=0), max(known, default=0)
    return {number for number in trace.lines if start < number < end} - recorded


def first_use(site: Site, sites: list[Site]) -> Site | None:
    """The last value on the first line that goes on from this one."""
    later = [s for s in sites[sites.index(site) + 1 :] if not (s.hidden or s.elsewhere)]
    uses = [s for s in later if (s.number == site.number if site.is_partway else _reads(s, site))]
    return [s for s in uses if s.number == uses[0].number][-1] if uses else None


def _behind(starts: list[int], sites: list[Site], ends: set[int]) -> set[int]:
    found, waiting = set(starts), list(starts)
    while waiting:
        place = waiting.pop()
        names = _names(sites[place])
        latest = {site.name: n for n, site in enumerate(sites[:place]) if site.name in names}
        new = set(latest.values()) - found - ends
        found |= new
        waiting += new
    return found


def _reads(site: Site, earlier: Site) -> bool:
    return earlier.name in _names(site)


def _names(site: Site) -> set[str]:
    return set(re.findall(r"(?<![.\w])[^\W\d]\w*", site.text or site.line)) - {"return"}
