"""CSV files that go to a spreadsheet and come back."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

from course_kit.files import decode, document_kind, guess_encoding, is_assumed
from course_lib.errors import CourseError
from course_tools.grading.wording import number

Row = list[str]


@dataclass
class Spreadsheet:
    header: Row
    rows: list[Row]
    delimiter: str = ","
    first_row: int = 2  # the spreadsheet's number for rows[0]
    assumed_encoding: str = ""  # the one that it was read in, if that was a guess

    def column(self, heading: str) -> int | None:
        found = [i for i, cell in enumerate(self.header) if fold(cell) == fold(heading)]
        return found[0] if found else None

    def number(self, value: float | None) -> str:
        """Spreadsheets that save with semicolons are those that write decimal commas."""
        return number(value).replace(".", ",") if self.delimiter == ";" else number(value)

    def encode(self, encoding: str = "utf-8-sig") -> bytes:
        """Excel takes a file for UTF-8 only if it begins with the byte order mark."""
        text = io.StringIO()
        csv.writer(text, delimiter=self.delimiter).writerows([self.header, *self.rows])
        return text.getvalue().encode(encoding, errors="replace")


def read_table(
    data: bytes, name: str, is_header: Callable[[Row, Row], bool], encoding: str | None = None
) -> Spreadsheet | None:
    """The table under the first row that `is_header` accepts, given that row and the next.

    `encoding` is for a file that is not Unicode. The delimiter is the one under which the headings
    are found: `csv.Sniffer` is misled by the commas in names, comments and decimals.
    """
    if kind := document_kind(data):
        raise CourseError(f"{name} is {kind}; save it as CSV.")
    text, used = decode(data, name, encoding if is_assumed(guess_encoding(data)) else None)
    assumed = used if is_assumed(used) and not encoding else ""
    text = text.rstrip("\x1a\0")
    for delimiter in ",;\t|":
        try:
            rows = _split(text, delimiter, strict=False)
        except csv.Error:
            continue
        filled = [index for index, row in enumerate(rows) if "".join(row).strip()][:20]
        for index, following in zip(filled, [*filled[1:], None], strict=False):
            header = rows[index]
            if is_header(header, rows[following] if following else []):
                _require_closed_quotes(text, delimiter, name)
                body = [row + [""] * (len(header) - len(row)) for row in rows[index + 1 :]]
                return Spreadsheet(header, body, delimiter, index + 2, assumed)
    return None


def _require_closed_quotes(text: str, delimiter: str, name: str) -> None:
    """A stray quotation mark would silently swallow the rows below it."""
    try:
        _split(re.sub(r'" +(?=[,;\t|\r\n]|$)', '"', text), delimiter, strict=True)
    except csv.Error as error:
        raise CourseError(f"{name} has a quotation mark that is not closed.") from error


def _split(text: str, delimiter: str, *, strict: bool) -> list[Row]:
    # Canvas indents its "Points Possible", so spaces are skipped only before a quotation mark.
    spaced = f'{delimiter} "' in text and f'{delimiter}"' not in text
    lines = io.StringIO(text, newline="")
    return list(csv.reader(lines, delimiter=delimiter, strict=strict, skipinitialspace=spaced))


def fold(text: str) -> str:
    """Text as it is compared: whatever its case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def as_text(cell: str) -> str:
    """Keeps a spreadsheet from running a student's text as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def parse_number(cell: str) -> float | None:
    """Points are small, so a comma in them is a decimal comma."""
    text = fold(cell).lstrip("'").replace("−", "-").replace(",", ".")
    return float(text) if re.fullmatch(r"[-+]?(\d{1,9}\.?\d*|\.\d+)(e[-+]?\d\d?)?", text) else None
