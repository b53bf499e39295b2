"""Finds the table in a CSV, TSV or XLSX file, and reads its cells as text or as numbers."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, SupportsIndex

from villus.core.errors import InputError
from villus.core.sheets import HEADER_SEARCH_ROWS, Cell, HeaderScore, Line, Sheet, open_sheets

MAX_ROWS = 100_000

_ROWS_NAMED = 10
_BLANK = Cell()
_MISSING = {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "-", "–", "—", ".", "?"}
# A final hyphen is part of the name, as in the marker CD4-.
_WORD_BREAK = re.compile(r"[\s_]|[-.](?=[\w\s])")
_PLAIN_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
_GROUPED_NUMBER = re.compile(r"[+-]?[1-9]\d{0,2}([ \u202f',.])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
_TWO_WAY_NUMBER = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")


def is_missing(text: str) -> bool:
    """Whether a cell is blank or says so. `None` and `0` are values."""
    return text.casefold() in _MISSING


def name_rows(numbers: Iterable[int]) -> str:
    """For a message, such as "rows 2, 5 and 9"."""
    named = [str(number) for number in numbers]
    if len(named) == 1:
        return f"row {named[0]}"
    if len(named) > _ROWS_NAMED:
        named[_ROWS_NAMED:] = [f"{len(named) - _ROWS_NAMED} more"]
    return f"rows {', '.join(named[:-1])} and {named[-1]}"


@dataclass(frozen=True)
class Row:
    number: int
    """As a spreadsheet shows it."""
    cells: dict[str, Cell]
    """The filled cells, by normalised header."""


@dataclass(frozen=True)
class Table:
    """A column may be asked for in any spelling of its header. One that is absent is blank."""

    path: Path
    rows: tuple[Row, ...]
    separator: str
    headings: tuple[str, ...]
    """As written, from left to right."""

    def columns_like(self, pattern: str) -> list[str]:
        """The headings whose letters and digits, in lower case, are all matched by `pattern`."""
        return [name for name in self.headings if re.fullmatch(pattern, _letters(name))]

    def text(self, row: Row, column: str) -> str:
        return self._cell(row, column).text

    def as_written(self, column: str) -> list[str]:
        """For copying a column, so dates and errors such as #REF! pass as their text."""
        name = _normalise(column)
        cells = (row.cells.get(name, _BLANK) for row in self.rows)
        # Reading refuses a formula with no saved value, which would be copied as a blank.
        return [
            cell.text or self.text(row, column) for row, cell in zip(self.rows, cells, strict=True)
        ]

    def numbers(self, column: str) -> list[float | None]:
        """A number for each row, or None where it is missing.

        A column is read as a whole, since its other cells can tell whether 1,234 is a fraction.
        """
        cells = [self._cell(row, column) for row in self.rows]
        # Values repeat, so each is parsed once, in the first row that has it.
        first_rows: dict[Cell, Row] = {}
        for cell, row in zip(cells, self.rows, strict=True):
            first_rows.setdefault(cell, row)
        marks = {_decimal_mark(cell.text) for cell in first_rows} - {""}
        if not marks and self.separator != ";":
            marks = {"."}
        parsed = {cell: self._number(row, column, marks) for cell, row in first_rows.items()}
        return [parsed[cell] for cell in cells]

    def name_places(self, places: Iterable[SupportsIndex]) -> str:
        """Names rows by their places in `rows`."""
        return name_rows(self.rows[place].number for place in places)

    def refusal(self, row: Row, column: str, problem: str) -> InputError:
        return InputError(f"row {row.number}, column {column}: {problem}", self.path)

    def _cell(self, row: Row, column: str) -> Cell:
        cell = row.cells.get(_normalise(column), _BLANK)
        if cell.fault:
            raise self.refusal(row, column, cell.fault)
        return cell

    def _number(self, row: Row, column: str, decimal_marks: set[str]) -> float | None:
        text, stored, _ = self._cell(row, column)
        if stored is not None or is_missing(text):
            return stored
        two_way = _TWO_WAY_NUMBER.fullmatch(text)
        if two_way and decimal_marks != {two_way[1]}:
            whole, fraction = text.replace(two_way[1], ""), text.replace(",", ".")
            problem = f"{text} could be {whole} or a fraction. Write {whole} or {fraction}0"
            raise self.refusal(row, column, problem)
        plain = _ungrouped(text)
        if _PLAIN_NUMBER.fullmatch(plain) and math.isfinite(
            value := float(plain.replace(",", "."))
        ):
            return value
        problem = f"{text[:40]!r} is not a number. Write one such as 0.5, with no unit"
        raise self.refusal(row, column, problem)


def _ungrouped(text: str) -> str:
    """Without thousands marks. The one mark of 1,234 stays, for the caller to judge."""
    text = text.replace("\N{MINUS SIGN}", "-")
    grouped = _GROUPED_NUMBER.fullmatch(text)
    return text.replace(grouped[1], "") if grouped and not _TWO_WAY_NUMBER.fullmatch(text) else text


def _decimal_mark(text: str) -> str:
    """The decimal mark that this cell proves, if any."""
    plain = _ungrouped(text)
    if _TWO_WAY_NUMBER.fullmatch(plain) or not _PLAIN_NUMBER.fullmatch(plain):
        return ""
    return next((mark for mark in ".," if mark in plain), "")


class _Candidate(NamedTuple):
    """A sheet's likeliest header, and what is below it."""

    sheet: Sheet
    header: Line
    body: Iterator[Line]
    absent: list[str]
    score: int


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """Reads the one table in the file whose header has every `required` column.

    A required name may offer a choice, as "sex or gender" does. All named columns are kept;
    `optional` only helps to tell the header from a title.
    """
    wanted = {choice for name in (*required, *optional) for choice in _choices(name)}

    def score(headings: Iterable[str]) -> int:
        return len(wanted.intersection(map(_normalise, headings)))

    with open_sheets(path, score) as sheets:
        candidates = [found for sheet in sheets if (found := _candidate(sheet, required, score))]
        sheet, header, body, *_ = _only_fit(candidates, required, path)
        columns = _columns(header, path)
        lines = _data_lines(header, body, path)
    if sheet.separator:
        _refuse_extra_cells(header, lines, sheet.separator, path)
    rows = (
        Row(line.number, {columns[at]: cell for at, cell in line.cells.items() if at in columns})
        for line in lines
    )
    headings = tuple(header.cells[at].text for at in columns)
    return Table(path, tuple(rows), sheet.separator, headings)


@lru_cache(maxsize=4096)  # Called for every cell that is read.
def _normalise(heading: str) -> str:
    return _WORD_BREAK.sub("", heading).casefold()


def _choices(name: str) -> list[str]:
    return [_normalise(choice) for choice in name.split(" or ")]


def _letters(heading: str) -> str:
    return "".join(filter(str.isalnum, heading)).casefold()


def _headings(line: Line) -> list[str]:
    return [cell.text for cell in line.cells.values()]


def _candidate(sheet: Sheet, required: Sequence[str], score: HeaderScore) -> _Candidate | None:
    top = list(islice(sheet.lines, HEADER_SEARCH_ROWS))
    if not top:
        return None
    header = max(top, key=lambda line: score(_headings(line)))
    present = set(map(_normalise, _headings(header)))
    absent = [name for name in required if present.isdisjoint(_choices(name))]
    body = chain(top[top.index(header) + 1 :], sheet.lines)
    return _Candidate(sheet, header, body, absent, score(_headings(header)))


def _only_fit(candidates: list[_Candidate], required: Sequence[str], path: Path) -> _Candidate:
    needed = ", ".join(required)
    if not candidates:
        raise InputError(f"the table is empty. It needs a header row with {needed}", path)
    fitting = [candidate for candidate in candidates if not candidate.absent]
    if len(fitting) == 1:
        return fitting[0]
    if fitting:
        names = " and ".join(repr(candidate.sheet.name) for candidate in fitting)
        raise InputError(f"sheets {names} each have {needed}. Delete or hide all but one", path)
    sheet, header, _, absent, score = min(candidates, key=lambda one: (len(one.absent), -one.score))
    if not score:
        raise InputError(f"no header row was found. Put one with {needed} above the data", path)
    place = f"row {header.number}" + (f" of sheet {sheet.name!r}" if sheet.name else "")
    raise InputError(
        f"the header in {place} has no column {' or '.join(absent)}. "
        f"Add or rename columns so that it has {needed}",
        path,
    )


def _columns(header: Line, path: Path) -> dict[int, str]:
    positions: dict[str, int] = {}
    for at, cell in header.cells.items():
        name = _normalise(cell.text)
        if name and positions.setdefault(name, at) != at:
            raise InputError(
                f"row {header.number}, columns {positions[name] + 1} and {at + 1}: both are "
                f"named {cell.text!r}. Rename or delete one",
                path,
            )
    return {at: name for name, at in positions.items()}


def _data_lines(header: Line, body: Iterator[Line], path: Path) -> list[Line]:
    # Tables that were pasted together repeat the header.
    lines = list(islice((line for line in body if line.cells != header.cells), MAX_ROWS + 1))
    if not lines:
        raise InputError(
            f"there are no rows below the header in row {header.number}. Add them", path
        )
    if len(lines) > MAX_ROWS:
        raise InputError(f"a table may have at most {MAX_ROWS:,} rows. Split it", path)
    return lines


def _refuse_extra_cells(header: Line, lines: list[Line], separator: str, path: Path) -> None:
    """An unquoted separator inside a value moves the rest of its row to the wrong columns."""
    usual_width = max(header.width, min(line.width for line in lines))
    for line in lines:
        last = max(line.cells)
        # The cell that is pushed past the header may be a blank one.
        if last >= header.width or (line.width > usual_width and last == header.width - 1):
            raise InputError(
                f"row {line.number}, column {header.width + 1}: the row has more cells than the "
                f"header. Put quotes around a value that contains {separator!r}, or delete the "
                "extra cell",
                path,
            )
