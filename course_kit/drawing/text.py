"""Measuring, wrapping and escaping the text of a picture."""

import html
import re
import unicodedata

_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_WIDTHS = {  # in ems, near enough to Arial's
    **dict.fromkeys("ijl'|", 0.23),
    **dict.fromkeys(" .,:;!ftI/[]·", 0.28),
    **dict.fromkeys('r()-"', 0.34),
    **dict.fromkeys("cksvxyz", 0.5),
    **dict.fromkeys("mwMW%@…→←", 0.88),
}


def printable(text: object) -> str:
    """The text with a visible sign in place of each line break, tab or control character."""
    return _NOT_XML.sub("\ufffd", str(text).replace("\n", "↵").replace("\t", "→"))


def escape(text: object) -> str:
    """Make any text safe inside SVG or HTML."""
    return html.escape(printable(text))


def _ems(letter: str) -> float:
    if unicodedata.east_asian_width(letter) in "WF":
        return 1.1
    return _WIDTHS.get(letter, 0.7 if letter.isupper() else 0.56)


def text_width(text: object, size: float = 13, bold: bool = False) -> float:
    """About how many pixels wide this text will be."""
    return sum(map(_ems, str(text))) * size * (1.09 if bold else 1.0)


def shorten(text: object, width: float, size: float = 13) -> str:
    """Cut a label, with an ellipsis, so that it fits."""
    label = str(text)
    if text_width(label, size) <= width:
        return label
    label = label[: int(width)]
    while label and text_width(label + "…", size) > width:
        label = label[:-1]
    return label + "…"


def wrap(text: str, width: float, size: float = 13, bold: bool = False) -> list[str]:
    """Break text into lines no wider than `width`, at spaces and at its own newlines."""
    lines: list[str] = []
    for paragraph in text.splitlines():
        line = ""
        for word in paragraph.split():
            if line and text_width(f"{line} {word}", size, bold) > width:
                lines.append(line)
                line = word
            else:
                line = f"{line} {word}".lstrip()
        lines.append(line)
    return lines


def number(value: float, spec: str) -> str:
    """Format a number with a true minus sign, and never as minus zero."""
    text = format(value, spec)
    if text.startswith("-"):
        text = "−" + text[1:] if re.search("[1-9]|inf", text) else text[1:]
    return text.replace("inf", "∞").replace("nan", "NaN")
