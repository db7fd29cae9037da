"""Tables that users supply as CSV, as spreadsheets save them."""

from __future__ import annotations

import csv
import io
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from upright.errors import InputError, TooLargeError

MAX_TABLE_BYTES = 32 << 20
_DELIMITERS = ",;\t|"
_HEADER_WITHIN_LINES = 50
_NUMBER = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?")


@dataclass(frozen=True, slots=True)
class _Table:
    name: str
    columns: Mapping[str, int]
    # A cell that shows 1,234 to be one and a bit, or a thousand and more; None when no cell settles it.
    decimal_mark: str | None


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    _cells: Sequence[str]
    _table: _Table

    def text(self, column: str) -> str:
        """The cell without surrounding space; empty if the table has no such column."""
        index = self._table.columns.get(_heading(column), len(self._cells))
        return self._cells[index] if index < len(self._cells) else ""

    def number(self, column: str) -> float:
        text = self.text(column)
        plain = re.sub(r"(?<=\d)[ '’\xa0\u202f](?=\d{3})", "", text).replace("−", "-")
        if _GROUPED.fullmatch(plain):
            mark = _decimal_mark(plain) or self._table.decimal_mark
            if mark is None and "," in plain:
                raise self.error(
                    f"{column} is {text!r}, which can be read two ways; drop any thousands separator"
                )
            plain = plain.replace("." if mark == "," else ",", "")
        if not _NUMBER.fullmatch(plain) or not math.isfinite(value := float(plain.replace(",", "."))):
            raise self.error(f"{column} is {text[:40]!r}, not a number" if text else f"{column} is empty")
        return value

    def error(self, cause: str) -> InputError:
        return InputError(f"{self._table.name}, line {self.line}: {cause}")


_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?:(?:,\d{3})+(?:\.\d*)?|(?:\.\d{3})+(?:,\d*)?)")


def read_table(
    path: Path, required: Sequence[str] = (), synonyms: Mapping[str, Sequence[str]] | None = None
) -> list[Row]:
    """The rows under the first line that names every `required` column, without the empty ones.

    `synonyms` gives other headings under which a column may stand.
    """
    text = _read_text(path)
    aliases = {
        _heading(other): _heading(column) for column, others in (synonyms or {}).items() for other in others
    }
    try:
        delimiter, header_line, headings = _find_header(path, text, required, aliases)
        records = [
            (line, cells) for line, cells in _records(text, delimiter) if line > header_line and any(cells)
        ]
    except csv.Error as error:
        raise InputError(f"{path.name}: is not a CSV table ({error})") from error

    columns = {heading: headings.index(heading) for heading in headings if heading}
    for column in required:
        if headings.count(_heading(column)) > 1:
            raise InputError(f"{path.name}, line {header_line}: two columns are called {column!r}")
    marks = {_decimal_mark(cell) for _, cells in records[:1000] for cell in cells} - {None}
    table = _Table(path.name, columns, marks.pop() if len(marks) == 1 else None)
    rows = [Row(line, cells, table) for line, cells in records]
    for row, (_, cells) in zip(rows, records, strict=True):
        if any(cells[len(headings) :]):
            raise row.error(f"has more cells than the header; put quotes around any that holds {delimiter!r}")
    return rows


def inert_cell(text: str) -> str:
    """For tables that Upright writes: a spreadsheet would run a cell that starts like a formula."""
    text = text.encode(errors="replace").decode()
    return f"'{text}" if re.match(r"[\t\r]|\s*[=+@-]", text) else text


def _read_text(path: Path) -> str:
    import charset_normalizer

    try:
        with path.open("rb") as file:
            data = file.read(MAX_TABLE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path.name}: cannot be read ({error.strerror})") from error
    if len(data) > MAX_TABLE_BYTES:
        raise TooLargeError(f"{path.name}: is larger than the {MAX_TABLE_BYTES >> 20} MB that a table may be")
    decoded = charset_normalizer.from_bytes(
        data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1
    ).best()
    if decoded is None or "\0" in str(decoded):
        raise InputError(f"{path.name}: is not text; save it as CSV UTF-8")
    return str(decoded)


def _find_header(
    path: Path, text: str, required: Sequence[str], aliases: Mapping[str, str]
) -> tuple[str, int, list[str]]:
    wanted = {_heading(column) for column in required}
    lines = io.StringIO(text, newline="")
    for line, content in zip(range(1, _HEADER_WITHIN_LINES + 1), lines, strict=False):
        candidates = []
        for delimiter in _DELIMITERS:
            written = [
                _heading(cell)
                for cell in next(csv.reader([content], delimiter=delimiter, skipinitialspace=True), [])
            ]
            headings = [name if aliases.get(name) in written else aliases.get(name, name) for name in written]
            if any(headings) and wanted <= set(headings):
                candidates.append((delimiter, line, headings))
        if candidates:
            return max(candidates, key=lambda candidate: len(candidate[2]))
    raise InputError(f"{path.name}: has no header row with the columns {', '.join(required)}")


def _records(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        yield reader.line_num, [cell.strip() for cell in cells]


def _heading(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def _decimal_mark(cell: str) -> str | None:
    """The decimal mark that a cell proves its table to use."""
    if _GROUPED.fullmatch(cell):
        marks = re.findall(r"[.,]", cell)
        if len(marks) == 1:
            return None
        return str(marks[-1]) if marks[0] != marks[-1] else {",": ".", ".": ","}[marks[0]]
    return next((mark for mark in ".," if mark in cell), None) if _NUMBER.fullmatch(cell) else None
