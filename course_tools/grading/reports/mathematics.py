"""Sets LaTeX as MathML, which a browser shows without a script."""

import re
from functools import lru_cache
from itertools import pairwise
from xml.etree.ElementTree import Element, tostring

from markupsafe import Markup, escape

_FORMULA = re.compile(
    r"\$\$(?P<block>[^$]{1,2000})\$\$|\\\[(?P<block2>[^$]{1,2000}?)\\\]"
    r"|\$(?P<inline>[^ $](?:[^$]{0,1000}[^ $])?)\$(?!\d)|\\\((?P<inline2>[^$]{1,1000}?)\\\)"
)
# In a string without the `r`, Python has made a control character of the start of \frac or \times.
_EATEN = re.compile(r"[\a\b\f\v]|[\t\r](?=[a-z])|\n(?=(?:abla|eq?|u)\b)")
# The end of a long line in the middle of a sentence, where a string was wrapped to fit its cell.
_WRAPPED = re.compile(r"(?<=[^\n]{69}[^\n.:])\n(?=[^\W\d])(?!(?:abla|eq?|u)\b)")
_MINUS, _BEFORE_A_SIGN = "&#x02212;", [f"&#x{ord(mark):05X};" for mark in "([,="]
_LETTERS = dict(zip("\a\b\f\v\t\r\n", "abfvtrn", strict=True))


@lru_cache(maxsize=1024)
def formula(latex: str, display: bool) -> str | None:
    """Nothing if it cannot be read. Text in it stays text, and it can hold no link or style."""
    from latex2mathml.converter import convert_to_element

    latex = re.sub(r"(?<=\d)\{,\}(?=\d)", r"\\text{,}", latex)  # or 12,000 reads as two numbers
    try:
        tree = convert_to_element(latex, display="block" if display else "inline")
    except Exception:  # its errors share no base
        return None
    for element in tree.iter():
        for name in {"href", "style", "class", "id"} & element.attrib.keys():
            del element.attrib[name]
        _close_up_signs(element)
    # The converter writes its symbols as character references, which must stay references.
    return re.sub(r"&amp;(#x[0-9A-Fa-f]+;)", r"&\1", tostring(tree, encoding="unicode"))


def _close_up_signs(row: Element) -> None:
    """A browser spaces every minus as a subtraction, unless it is the first thing in its row."""
    shown = [
        each for each in row if (each.text or "").replace("&#x000A0;", "").strip() or len(each)
    ]
    for before, sign in pairwise(shown):
        if sign.text == _MINUS and before.tag == "mo" and before.text in _BEFORE_A_SIGN:
            sign.set("form", "prefix")


def with_mathematics(text: str) -> Markup:
    """A student's words as they typed them, with their formulas set and wrapped lines joined."""
    parts, end, text = [], 0, _WRAPPED.sub(" ", text)
    for match in _FORMULA.finditer(text):
        kind = match.lastgroup or ""
        latex = _EATEN.sub(lambda eaten: "\\" + _LETTERS[eaten[0]], match[kind])
        parts += [
            escape(text[end : match.start()]),
            formula(latex, "block" in kind) or escape(match[0]),
        ]
        end = match.end()
    return Markup("".join([*parts, escape(text[end:])]))
