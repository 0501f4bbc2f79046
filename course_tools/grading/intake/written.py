"""Finds what a student wrote outside the place that the worksheet gave them.

A written answer belongs in a string, but students also use a Markdown cell, comments or a picture.
An exercise's place reaches from its heading to the next exercise's. Whatever is found there goes to
the marker, since a little too much to read is better than a 0 for an answer that nobody saw.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from course_kit.checking.data.keys import Sheet
from course_tools.catalogue import Files
from course_tools.grading.intake.notebook_files import Cell, read_notebook
from course_tools.grading.intake.released import checksum, released
from course_tools.sandbox.help_calls import without_help

ELSEWHERE = ""  # in place of an exercise's name: anywhere else in the notebook
_HEADING = re.compile(r"^(?:# )?\*`(\w+)` · ", re.MULTILINE)
_OPENING = re.compile(r"""^(?:(?:def|class) +|(?:check|hint)\(["'])?(\w+) *[(:="']""", re.MULTILINE)
_DEFINED = re.compile(r"^\W*(?:(?:def|class) +(\w+) *[(:]|(\w+) *=(?!=))", re.MULTILINE)
_COMMENT = re.compile(r"(?:^|\s)#+ ?(.*)")
_NO_ANSWER = re.compile(r"\*\*Marking guide\.\*\*")
_UNREADABLE = (SyntaxError, ValueError, RecursionError, MemoryError)


class Writings:
    def __init__(self, cells: list[Cell], sheets: list[Sheet]) -> None:
        self.names = {name for sheet in sheets for name in sheet.exercises}
        self.given = _handed_out(tuple(sheet.name for sheet in sheets))
        self.texts: dict[str, list[str]] = defaultdict(list)  # by written exercise, or ELSEWHERE
        self.pictures: dict[str, list[bytes]] = defaultdict(list)
        self.stranded: set[str] = set()  # names that are defined in a cell that does not run
        self.unrun: list[str] = []  # such cells, unless they are in `texts`
        self.annotated: set[str] = set()  # exercises with a text cell of the student's own
        self.place = ELSEWHERE
        restoring = False  # a restored starter may stand anywhere, so it marks no place
        for cell in cells:
            is_restored = restoring and cell.is_code and self.given.has_all_lines(cell.source)
            restoring = is_restored or "restore_starter(" in cell.source
            if not cell.is_code:
                self._read_prose(cell.source)
            elif not is_restored:
                self._read_code(without_help(cell.source))
            if cell.pictures:
                self.pictures[self._home()] += cell.pictures

    def _home(self) -> str:
        return self.place if self.place in self.given.prompts else ELSEWHERE

    def _read_prose(self, source: str) -> None:
        if heading := _HEADING.search(source):
            self.place = heading[1]
        if source.strip() in self.given.cells or _NO_ANSWER.match(source):
            return
        text = self.given.without_its_prose(source)
        defined = {
            function or value for function, value in _DEFINED.findall(text if heading else source)
        }
        self.stranded |= defined - self.given.prompts.keys()
        if named := [name for name in self.given.prompts if name in text]:
            self.place = named[0]
        if text.strip() and self.place and not heading and not source.startswith("## "):
            self.annotated.add(self.place)
        if self._home() or defined.isdisjoint(self.names):
            self._add(self._without_starter(text))
        else:
            self.unrun.append(source)

    def _read_code(self, source: str) -> None:
        """An exported script may hold many exercises in one cell."""
        marks = [
            m for form in (_OPENING, _HEADING) for m in form.finditer(source) if m[1] in self.names
        ]
        turns: list[tuple[int, str]] = []
        for mark in sorted(marks, key=re.Match.start):
            if not turns or turns[-1][1] != mark[1]:
                turns.append((mark.start() if turns else 0, mark[1]))
        turns = turns or [(0, next((n for n in self.given.prompts if n in source), self.place))]
        ends = [*(start for start, _ in turns[1:]), len(source)]
        for (start, self.place), end in zip(turns, ends, strict=True):
            if self._home() and source.strip() not in self.given.cells:
                for text in self._words_in(source[start:end]):
                    self._add(self.given.without_its_prose(text))

    def _words_in(self, code: str) -> Iterator[str]:
        """The strings and comments in the code, or all of it if it is not Python."""
        try:
            tree = ast.parse(re.sub(r"(?m)^(%%?|!)[a-z].*", "", code))
        except _UNREADABLE:
            yield self._without_starter(code)
            return
        bare = {node.value for node in tree.body if isinstance(node, ast.Expr)}
        strings = [
            n for n in ast.walk(tree) if isinstance(n, ast.Constant) and isinstance(n.value, str)
        ]
        for node in strings:
            text = str(node.value)
            if (node in bare or is_sentence(text, 3)) and text not in self.given.text:
                yield text.encode(errors="replace").decode()
        comments = _COMMENT.findall(code)
        yield "\n".join(c for c in comments if not any(c in str(node.value) for node in strings))

    def _without_starter(self, text: str) -> str:
        text = re.sub(
            rf"""(?m)^(?:check|hint)\(["']\w+["'].*|^\W*{self.place} *= *r?["']*""", "", text
        )
        return text.strip().removesuffix('"""')

    def _add(self, text: str) -> None:
        for prompt in self.given.prompts.values():
            text = text.replace(prompt, "")
        if re.search(r"\w", text):
            self.texts[self._home()].append(text.strip())


def is_sentence(text: str, least: int) -> bool:
    """Whether it has so many words. Chinese and Japanese put no spaces between theirs."""
    return len(text.split()) + len(re.findall(r"[\u3040-\u9fff]", text)) // 2 >= least


class _HandedOut:
    """The text that the worksheets came with."""

    def __init__(self, cells: list[Cell], earlier: set[int]) -> None:
        self.earlier = earlier  # the checksums of the released worksheets' lines
        self.cells = {cell.source.strip() for cell in cells}
        self.text = "\n".join(self.cells)
        self.lines = {_bare(line) for line in self.text.split("\n")} - {""}
        self.prose = [cell.source for cell in cells if not cell.is_code]
        self.prompts: dict[str, str] = {}  # by written exercise: what its starter says
        for cell in cells:
            with suppress(*_UNREADABLE):
                match ast.parse(cell.source if cell.is_code else "").body:
                    case [ast.Assign([ast.Name(name)], ast.Constant(str(prompt)))]:
                        self.prompts[name] = prompt.strip()

    def has_all_lines(self, text: str) -> bool:
        return all(self._has(line) for line in text.split("\n") if _bare(line))

    def _has(self, line: str) -> bool:
        return _bare(line) in self.lines or checksum(_bare(line)) in self.earlier

    def without_its_prose(self, text: str) -> str:
        lines = [line for line in text.split("\n") if not self._has(line)]
        own = _words(text)
        for cell in self.prose if len(own) > 12 else ():
            # Another release may have worded the same cell differently.
            theirs = _words(cell)
            if 2 * len(own & theirs) > len(own | theirs) and not _is_all_there(cell, text):
                lines = [
                    line for line in lines if 2 * len(_words(line) - theirs) >= len(_words(line))
                ]
        return "\n".join(lines)


def _is_all_there(given: str, text: str) -> bool:
    """Whether the text only adds words to what was given, as when a student types into it."""
    rest = iter(re.findall(r"\w+", text))
    return all(word in rest for word in re.findall(r"\w+", given))


def _bare(line: str) -> str:
    return line.strip().lstrip("# ")


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


@cache
def _handed_out(sheets: tuple[str, ...]) -> _HandedOut:
    paths = [path for name in sheets if (path := Files(name).worksheet).exists()]
    return _HandedOut(
        [c for path in paths for c in read_notebook(path.read_bytes(), path.name).cells],
        set().union(*(lines for name, lines in released("worksheet_text") if name in sheets)),
    )
