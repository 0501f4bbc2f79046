"""Tables that go to a spreadsheet as CSV, and come back as CSV or as a workbook."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from course_kit.files import decode, document_kind, guess_encoding, is_assumed
from course_lib.errors import CourseError
from course_tools.grading.wording import number

Row = list[str]
_DELIMITERS = ",;\t|"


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

    def require_no_stray_cells(self, row: Row, where: str, what: str) -> None:
        if "".join(row[len(self.header) :]).strip():
            raise CourseError(
                f"{where} has more cells than headings. Put quotation marks around {what} that "
                f"has a {self.delimiter!r} in it."
            )

    def number(self, value: float | None) -> str:
        """Spreadsheets that save with semicolons are those that write decimal commas."""
        return number(value).replace(".", ",") if self.delimiter == ";" else number(value)

    def encode(self, encoding: str = "utf-8-sig") -> bytes:
        """Excel takes a file for UTF-8 only if it begins with the byte order mark."""
        text = io.StringIO()
        csv.writer(text, delimiter=self.delimiter).writerows([self.header, *self.rows])
        return text.getvalue().encode(encoding, errors="replace")


IsHeader = Callable[[Row, Row], bool]  # given a row and the next


def read_table(
    data: bytes, name: str, is_header: IsHeader, encoding: str | None = None
) -> Spreadsheet | None:
    tables = read_tables(data, name, is_header, encoding)
    for table in tables[1:]:
        if table.header != tables[0].header:
            raise CourseError(f"{name} holds two tables with different headings; keep one.")
        tables[0].rows += table.rows
    return tables[0] if tables else None


def read_tables(
    data: bytes, name: str, is_header: IsHeader, encoding: str | None = None
) -> list[Spreadsheet]:
    """The tables under the rows that `is_header` accepts: several, if files were joined.

    `encoding` is for a file that is not Unicode. The delimiter is the one under which the headings
    are found: `csv.Sniffer` is misled by the commas in names, comments and decimals.
    """
    if document_kind(data) or data.startswith(b"PK\3\4"):
        return [t for rows in _workbook(data, name) for t in _tables(rows, is_header, "", 1)]
    text, used = decode(data, name, encoding if is_assumed(guess_encoding(data)) else None)
    tables: list[Spreadsheet] = []
    first_row = 1
    for part in _joined_files(text.rstrip("\x1a\0"), is_header):
        for delimiter in _DELIMITERS:
            with suppress(csv.Error):
                rows = _split(part, delimiter, strict=False)
                if found := _tables(rows, is_header, delimiter, first_row):
                    _require_closed_quotes(part, delimiter, name)
                    tables += found
                    first_row += len(rows)
                    break
        else:
            if tables:
                raise CourseError(f"{name} has a part with no headings, from row {first_row}.")
    for table in tables:
        table.assumed_encoding = used if is_assumed(used) and not encoding else ""
    return tables


def _joined_files(text: str, is_header: IsHeader) -> list[str]:
    """Each file begins with its headings, and may have a byte order mark and its own delimiter."""
    parts = [""]
    for line in (
        re.sub(r"(?<![\r\n])\ufeff(?=\"?\w+\"?[,;\t])", "\n", text)
        .replace("\ufeff", "")
        .splitlines(True)
    ):
        if is_header(re.split(f'"?[{_DELIMITERS}]"?', line.strip().strip('"')), []):
            parts.append("")
        parts[-1] += line
    return [part for part in parts if part.strip()]


def _tables(
    rows: list[Row], is_header: IsHeader, delimiter: str, first_row: int
) -> list[Spreadsheet]:
    filled = [(at, row) for at, row in enumerate(rows) if "".join(row).strip()]
    starts = [at for (at, row), (_, below) in pairwise([*filled, (0, [])]) if is_header(row, below)]
    return [
        Spreadsheet(
            rows[at],
            [row + [""] * (len(rows[at]) - len(row)) for row in rows[at + 1 : end]],
            delimiter or ",",
            first_row + at + 1,
        )
        for at, end in pairwise([*starts, len(rows)])
    ]


def _workbook(data: bytes, name: str) -> list[list[Row]]:
    """The cells of each sheet, as text."""
    from python_calamine import CalamineError, CalamineWorkbook

    def text(cell: object) -> str:
        return f"{cell:.15g}" if isinstance(cell, float) else str(cell)

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [
            book.get_sheet_by_name(each).to_python(skip_empty_area=False)
            for each in book.sheet_names
        ]
    except CalamineError:
        kind = document_kind(data) or "a zip"
        raise CourseError(
            f"{name} is {kind} that cannot be read as a table; save it as CSV."
        ) from None
    return [[[text(cell) for cell in row] for row in rows] for rows in sheets]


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


@lru_cache(maxsize=1024)
def fold(text: str) -> str:
    """Text as it is compared: whatever its case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def as_text(cell: str) -> str:
    """Keeps a spreadsheet from running a student's text as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and as_text(cell[1:]) == cell else cell


def parse_amount(cell: str, delimiter: str) -> float | None:
    """A gradebook's number, which may be large enough to have its thousands set apart."""
    text = re.sub(r"(?<=\d)[ '’](?=\d{3})", "", fold(cell))
    for apart, point in (",.", ".,"):
        is_usual = (apart == ".") == (delimiter == ";")
        decimals = rf"(\{point}\d+){'?' * is_usual}"
        if re.fullmatch(rf"[1-9]\d{{0,2}}(\{apart}\d{{3}})+{decimals}", text):
            text = text.replace(apart, "")
    return parse_number(text)


def parse_number(cell: str) -> float | None:
    """Points are small, so a comma in them is a decimal comma."""
    text = fold(cell).lstrip("'").replace("−", "-").replace(",", ".")
    return float(text) if re.fullmatch(r"[-+]?(\d{1,9}\.?\d*|\.\d+)(e[-+]?\d\d?)?", text) else None
