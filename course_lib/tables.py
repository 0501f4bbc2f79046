"""The course's one table, as plain text and as HTML. A ledger shows itself with it."""

from html import escape
from typing import NamedTuple

# Only inline styles survive in an untrusted notebook. Text keeps the theme's colour, and the
# bar's blue shows on white and on black.
_BAR = '<span style="display:inline-block;height:0.7em;width:{:.2f}em;background:#3b8fd4"></span>'


class Line(NamedTuple):
    cells: tuple[str, ...]
    indented: bool = False
    strong: bool = False
    share: float = 0.0  # drawn as a bar
    is_header: bool = False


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
        """The table with its notes, in an element where Jupyter looks for no mathematics."""
        table = self.html_table("font-variant-numeric:tabular-nums")
        notes = "".join(f"<p>{escape(note)}</p>" for note in self.notes)
        return f'<div class="tex2jax_ignore mathjax_ignore">{table}{notes}</div>'

    def html_table(self, style: str) -> str:
        title = f"<p><b>{escape(self.title)}</b></p>" if self.title else ""
        header = self._html_line(Line(self.columns, is_header=True))
        return (
            f'{title}<table style="margin-left:0;{style}"><thead>{header}</thead>'
            f"<tbody>{''.join(map(self._html_line, self.lines))}</tbody></table>"
        )

    def _is_text(self, column: int) -> bool:
        return column < self.n_text_columns or column in self.text_columns

    def _html_line(self, line: Line) -> str:
        tag, cells = "th" if line.is_header else "td", []
        for i, cell in enumerate(line.cells):
            style = f"text-align:{'left' if self._is_text(i) else 'right'}"
            style += ";padding-left:2em" if line.indented and i == 0 else ""
            style += ";font-weight:bold" if line.strong else ""
            # A dollar sign in its own element cannot pair with another to start mathematics.
            text = escape(cell).replace("$", "<span>$</span>")
            cells.append(f'<{tag} style="{style}">{text}</{tag}>')
        if any(other.share for other in self.lines):
            bar = _BAR.format(8 * line.share) if line.share else ""
            cells.append(f'<{tag} style="text-align:left">{bar}</{tag}>')
        return f"<tr>{''.join(cells)}</tr>"
