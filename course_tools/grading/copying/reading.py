"""Cuts an answer into short runs of tokens, which survive reformatting and, in one view, renaming.

A regular expression does this in place of Python's parser: it is many times faster, and it reads
code that does not compile.
"""

import builtins
import keyword
import re
import sys
import unicodedata
from array import array
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property

Run = str  # its tokens, with spaces between them
Span = tuple[int, int]
CODE_RUN, PROSE_RUN = 6, 5  # tokens, and words

_TOKEN = re.compile(
    r"""(?P<remark>\#.*|[rR]?(?:\"\"\"(?s:.*?)\"\"\"|'''(?s:.*?)'''))
    |[rRbBfF]?(?P<string>"[^"\n]*"|'[^'\n]*')
    |(?P<number>(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)
    |(?P<name>\w+)(?=\s*(?P<next>\(|=(?!=))|)
    |\.\.\.|[-+*/=<>!]=|\*\*|//|[^\s\\;]""",
    re.VERBOSE,
)
# Formulas, numbers and commented-out code are alike in all right answers, so they are no words.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Japanese and Chinese, where two characters make a word
_WORD = re.compile(
    rf"\$\$[^$]{{1,400}}\$\$|\$[^$]{{1,200}}\$|(?P<word>[{_UNSPACED}]"
    rf"|(?<![^\s\"'“‘*#,{_UNSPACED}-])[^\W\d_{_UNSPACED}]{{2,}}"
    rf"(?=[.,;:?!\"”*)]*(?:\s|$)|[,'’{_UNSPACED}-]))"
)
_MODULES = {"np", "numpy", "torch", "nn", "F", "math", "self"}
_KEPT = {*keyword.kwlist, *_MODULES}
_BUILT_IN = set(dir(builtins))


@dataclass
class Tokens:
    size: int  # of a run
    tokens: list[str] = field(default_factory=list)
    bounds: "array[int]" = field(default_factory=lambda: array("I"))  # each one's start and end

    def in_order(self) -> Iterator[Run]:
        shifted = (self.tokens[start:] for start in range(self.size))
        return map(" ".join, zip(*shifted, strict=False))

    @cached_property
    def runs(self) -> frozenset[Run]:
        return frozenset(map(sys.intern, self.in_order()))  # a class has the same ones many times

    def covered(self, runs: Collection[Run]) -> list[int]:
        """The places of the tokens that lie in any of these runs."""
        starts = (start for start, run in enumerate(self.in_order()) if run in runs)
        return sorted({start + step for start in starts for step in range(self.size)})

    def stretches(self, runs: Collection[Run]) -> list[Span]:
        """Where these runs stand in the text."""
        found: list[Span] = []
        last = -2
        for place in self.covered(runs):
            start, end = self.bounds[2 * place : 2 * place + 2]
            found.append((found.pop()[0] if place == last + 1 else start, end))
            last = place
        return found


@dataclass
class Reading:
    exact: Tokens  # the code, without layout, brackets, commas and function headers
    shape: Tokens  # the same, without the names that its author was free to choose
    prose: Tokens  # a written answer's words, or those of the code's comments


def read(text: str, *, is_code: bool) -> Reading:
    exact = Tokens(CODE_RUN)
    reading = Reading(exact, Tokens(CODE_RUN, bounds=exact.bounds), Tokens(PROSE_RUN))
    if is_code:
        _add_code(reading, text)
    else:
        _add_words(reading.prose, text, 0)
    return reading


def amount(runs: Collection[Run]) -> float:
    """How much prose these runs stand for, in runs of whole words."""
    return sum(0.5 if run[1] == " " else 1 for run in runs)


def _add_words(prose: Tokens, text: str, offset: int) -> None:
    for match in _WORD.finditer(text):
        if word := match["word"]:
            prose.tokens.append(sys.intern(unicodedata.normalize("NFKC", word).casefold()))
            prose.bounds.extend((offset + match.start(), offset + match.end()))


def _add_code(reading: Reading, text: str) -> None:
    parameters: dict[str, str] = {}  # each by its place, which renaming keeps
    depth, place, in_header, before, earlier = 0, 0, False, "", ""
    for match in _TOKEN.finditer(text):
        remark, string, number, name, following = match.groups()
        token = shape = match[0]
        if remark:
            _add_words(reading.prose, remark, match.start())
            continue
        if token in "([{":
            depth += 1
        elif token in ")]}":
            depth -= 1
        if token == "def":
            depth, place, in_header = 0, 0, True
        elif in_header:
            if name and depth == 1 and before in ("(", ",", "*"):
                parameters[name], place = f"<{place}>", place + 1
            in_header = token != ":" or depth > 0
        elif token not in ("(", ")", ","):
            if string:
                token = shape = repr(string[1:-1])
            elif number:
                token = shape = repr(float(number.replace("_", "")))
            elif name and name not in _KEPT:
                is_attribute = before == "." and earlier != "self"
                is_keyword = following == "=" and depth > 0
                if not (is_attribute or is_keyword or (following == "(" and name in _BUILT_IN)):
                    shape = "<name>" if before == "." else parameters.get(name, "<name>")
            reading.exact.tokens.append(sys.intern(token))
            reading.shape.tokens.append(sys.intern(shape))
            reading.exact.bounds.extend(match.span())
        earlier, before = before, token
