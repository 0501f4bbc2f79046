"""Reads names by the instructor's `--pattern`, such as `{student}_{attempt}_{file}`."""

import re
from collections import defaultdict

from course_lib.errors import CourseError
from course_tools.grading.intake.archives import Entry, stem
from course_tools.grading.intake.owners import Clues, Flag, Owner, Person, Upload

_FIELDS = {
    "student": r"[^/]+?",
    "id": r"[^/_ ]+?",
    "attempt": r"\d(?:[\dT:.-]*?\d)??",
    "file": r".+",
}


def compile_pattern(pattern: str, greedy: bool = False) -> re.Pattern[str]:
    """`greedy` takes the longest name that fits, in place of the shortest."""
    pieces = re.split(r"(\{[^{}]*\}|\*)", pattern.replace("\\", "/").strip("/"))
    fields = [piece[1:-1] for piece in pieces[1::2] if piece != "*"]
    if "student" not in fields or len(set(fields) & _FIELDS.keys()) < len(fields):
        raise CourseError(
            f"The pattern {pattern!r} needs {{student}}, and may have {{id}}, {{attempt}} and "
            "{file}, each once. Write * for anything else."
        )
    forms = {f"{{{name}}}": f"(?P<{name}>{form})" for name, form in _FIELDS.items()}
    forms |= {"*": "[^/]*?"} | ({"{student}": "(?P<student>[^/]+)"} if greedy else {})
    return re.compile("".join(forms.get(piece, re.escape(piece)) for piece in pieces))


def pattern_uploads(entries: list[Entry], clues: Clues) -> list[Upload]:
    shortest, longest = compile_pattern(clues.pattern), compile_pattern(clues.pattern, greedy=True)
    found = []
    readings = defaultdict(set)
    for entry in entries:
        for text, below in _spans(entry, clues.pattern):
            if match := shortest.fullmatch(text):
                found.append((entry, match, below))
                for sheet in clues.sheets:  # its number is no attempt's
                    text = text.replace(sheet, "sheet")
                readings[match["student"]].add((longest.fullmatch(text) or match)["student"])
                break
    uploads = []
    for entry, match, below in found:
        fields, doubt = match.groupdict(), None
        if "attempt" in fields and len(others := sorted(readings[match["student"]])) > 1:
            advice = f"The pattern also fits these as several students: {', '.join(others)}."
            doubt = Flag("may be several students", advice)
        person = Person(match["student"], fields.get("id", ""))
        stamp = _stamp(fields.get("attempt", ""))
        path = (*fields.get("file", "").split("/"), *below)
        path = tuple(filter(None, path)) or entry.parts[-1:]
        uploads.append(Upload(entry, Owner(person, "pattern", doubt=doubt), path, stamp))
    if not uploads:
        example = "/".join(next((e for e in entries if e.read), Entry(("none",))).parts)
        raise CourseError(
            f"No name fits the pattern {clues.pattern!r}; one file is {example}. "
            "The grade folder keeps its pattern, and --pattern none drops it."
        )
    return uploads


def _stamp(attempt: str) -> str:
    """Nothing for a date that does not start with its year, since its order cannot be known."""
    is_in_order = re.fullmatch(
        r"\d{1,5}|1\d{9,12}|20\d\d([.-]\d.*|(0[1-9]|1[0-2])[0-3]\d.*)", attempt
    )
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), attempt) if is_in_order else ""


def _spans(entry: Entry, pattern: str) -> list[tuple[str, tuple[str, ...]]]:
    """The runs of parts of the path that the pattern may stand for, the outermost first."""
    parts, size = entry.parts, pattern.replace("\\", "/").strip("/").count("/") + 1
    spans = []
    for end in range(size, len(parts) + 1):
        text = "/".join(parts[end - size : end])
        is_file = end == len(parts) and entry.read
        # A pattern that ends in the name or the attempt leaves out the file's ending.
        if is_file and pattern.endswith("}") and not pattern.endswith("{file}"):
            text = stem(text)
        spans.append((text, parts[end:]))
    return spans
