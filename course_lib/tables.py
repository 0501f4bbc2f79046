"""The course's one table, as plain text and as HTML. A ledger shows itself with it."""

from html import escape
from typing import NamedTuple

# Only inline styles survive in an untrusted notebook. Text keeps the theme's colour, and the
# bar's blue shows on white and on black.
_BAR = '<span style="display:inline-block;height:0.7em;width:{:.2f}em;background:#3b8fd4"></span>'
_STYLE = "margin-left:0;font-size:13px;font-variant-numeric:tabular-nums"


class Line(NamedTuple):
    cells: tuple[str, ...]
    indented: bool = False
    strong: bool = False
    share: float = 0.0  # drawn as a bar


class Table(NamedTuple):
    """Columns of text align left, and all others right."""

    title: str
    columns: tuple[str, ...]
    n_text_columns: int  # how many of the first columns hold text
    lines: list[Line]
    notes: tuple[str, ...] = ()
    text_columns: tuple[int, ...] = ()  # the index of any later column that holds text

    def text(self) -> str:
        grid = [self.columns]
        grid += [("  " * line.indented + line.cells[0], *line.cells[1:]) for line in self.lines]
        widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
        specs = [f"{'<' if self._is_text(i) else '>'}{width}" for i, width in enumerate(widths)]
        lines = ["  ".join(map(format, cells, specs)).rstrip() for cells in grid]
        return "\n".join([*filter(None, [self.title]), *lines, *self.notes])

    def html(self) -> str:
        title = f"<p><b>{escape(self.title)}</b></p>" if self.title else ""
        body = "".join(self._html_line("td", line) for line in self.lines)
        notes = "".join(f"<p>{escape(note)}</p>" for note in self.notes)
        return (  # the classes stop Jupyter from reading a pair of dollar signs as mathematics
            f'<div class="tex2jax_ignore mathjax_ignore">{title}<table style="{_STYLE}">'
            f"<thead>{self._html_line('th', Line(self.columns))}</thead>"
            f"<tbody>{body}</tbody></table>{notes}</div>"
        )

    def _is_text(self, column: int) -> bool:
        return column < self.n_text_columns or column in self.text_columns

    def _html_line(self, tag: str, line: Line) -> str:
        cells = []
        for i, cell in enumerate(line.cells):
            style = f"text-align:{'left' if self._is_text(i) else 'right'}"
            style += ";padding-left:2em" if line.indented and i == 0 else ""
            style += ";font-weight:bold" if line.strong else ""
            text = escape(cell).replace("$", "<span>$</span>")  # for viewers without those classes
            cells.append(f'<{tag} style="{style}">{text}</{tag}>')
        if any(other.share for other in self.lines):
            bar = _BAR.format(8 * line.share) if line.share else ""
            cells.append(f'<{tag} style="text-align:left">{bar}</{tag}>')
        return f"<tr>{''.join(cells)}</tr>"
