"""Opens a CSV, TSV or XLSX file as sheets of cells, numbered as a spreadsheet shows them."""

import csv
import io
import math
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import date, time, timedelta
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from villus.core.errors import InputError

MAX_FILE_MB = 32
MAX_UNPACKED_MB = 128
MAX_CELLS = 5_000_000
HEADER_SEARCH_ROWS = 100

_SAVE_AS = "Save it from the spreadsheet as .xlsx or as CSV UTF-8"
_ZIP_SIGNATURE = b"PK\x03\x04"
_OLD_OFFICE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_SEPARATOR_LINE = re.compile(r'"?sep=([,;\t|])"?[,;\t ]*(?:\r\n|\r|\n)', re.IGNORECASE)
_INVISIBLE = str.maketrans({"\xa0": " ", "\u200b": None, "\ufeff": None})
_FORMULA_ERRORS = {"#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#SPILL!", "#VALUE!"}
_ID_FORMAT_PART = re.compile(r'"[^"]*"|\\.|[0 -]')


class Cell(NamedTuple):
    text: str = ""
    number: float | None = None
    """Set where a workbook stores a number, which then needs no parsing."""
    fault: str = ""
    """Why the cell cannot be used, and the cure. It matters only in a column that is read."""


class Line(NamedTuple):
    """A row that is not empty. `cells` holds the filled ones by column, counted from 0."""

    number: int
    cells: dict[int, Cell]
    width: int


class Sheet(NamedTuple):
    name: str
    lines: Iterator[Line]
    separator: str = ""
    """Empty for a workbook."""


HeaderScore = Callable[[Iterable[str]], int]


@contextmanager
def open_sheets(path: Path, header_score: HeaderScore) -> Iterator[list[Sheet]]:
    """The visible sheets, read on demand. The content tells the format, not the file's name.

    Text is split at the separator that gives the row with the highest `header_score`.
    """
    content = _read_bytes(path)
    if content.startswith(_OLD_OFFICE_SIGNATURE):
        raise InputError(f"this is an old .xls workbook, or it has a password. {_SAVE_AS}", path)
    if not content.startswith(_ZIP_SIGNATURE):
        yield [_text_sheet(_decode(content, path), header_score, path)]
        return
    with warnings.catch_warnings():
        # openpyxl warns of styles and extensions that it would lose on saving; we never save.
        warnings.filterwarnings("ignore", module="openpyxl")
        with _open_workbook(content, path) as sheets:
            yield sheets


def _read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_MB * 2**20 + 1)
    except OSError as error:
        raise InputError(
            f"the table cannot be read ({error.strerror}). Check its path", path
        ) from error
    if len(content) > MAX_FILE_MB * 2**20:
        raise InputError(
            f"a table may have at most {MAX_FILE_MB} MB. Is this the right file?", path
        )
    return content


def _text_cell(written: str) -> Cell:
    text = written.translate(_INVISIBLE).strip()
    return _error_cell(text) if text in _FORMULA_ERRORS else Cell(text)


def _error_cell(text: str) -> Cell:
    return Cell(text, fault=f"the cell holds the error {text}. Mend its formula or type the value")


def _check_cell_count(count: int, path: Path) -> None:
    if count > MAX_CELLS:
        raise InputError(
            f"a table may have at most {MAX_CELLS:,} cells. Delete unused rows and columns", path
        )


def _decode(content: bytes, path: Path) -> str:
    from charset_normalizer import from_bytes

    # Ids and paths are not prose, and scoring them as prose misreads short tables. With a one-byte
    # sample and no threshold, the byte order mark decides, and then which encoding is valid.
    match = from_bytes(
        content,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        preemptive_behaviour=False,
    ).best()
    if match is None or "\0" in str(match):
        raise InputError(f"this is not a CSV, TSV or XLSX table. {_SAVE_AS}", path)
    return str(match)


def _text_sheet(text: str, header_score: HeaderScore, path: Path) -> Sheet:
    if declared := _SEPARATOR_LINE.match(text):
        text, separator = text[declared.end() :], declared[1]
    else:
        separator = max(",;\t|", key=lambda choice: _separator_fit(text, choice, header_score))
    return Sheet("", _text_lines(text, separator, path), separator)


def _records(text: str, separator: str, *, strict: bool) -> Iterator[list[str]]:
    stream = io.StringIO(text, newline="")
    return csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=strict)


def _separator_fit(text: str, separator: str, header_score: HeaderScore) -> int:
    records = _records(text, separator, strict=False)
    filled = (record for record in records if "".join(record).strip(",;\t| "))
    best = 0
    with suppress(csv.Error):  # The strict reading reports it, with its row.
        for record in islice(filled, HEADER_SEARCH_ROWS):
            best = max(best, header_score(field.translate(_INVISIBLE) for field in record))
    return best


def _text_lines(text: str, separator: str, path: Path) -> Iterator[Line]:
    _check_cell_count(text.count(separator), path)
    number = 0
    try:
        for number, record in enumerate(_records(text, separator, strict=True), start=1):
            cells = {at: cell for at, cell in enumerate(map(_text_cell, record)) if cell.text}
            if cells:
                yield Line(number, cells, len(record))
    except csv.Error as error:
        raise InputError(
            f'row {number + 1} opens a quote (") that does not close at the end of its cell. '
            "Close it there or remove it",
            path,
        ) from error


@contextmanager
def _workbook_errors(path: Path) -> Iterator[None]:
    """openpyxl lets through whatever zip, zlib, XML or look-up error the damage leads to."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"this is not an XLSX workbook, or it is damaged. {_SAVE_AS}", path
        ) from error


@contextmanager
def _open_workbook(content: bytes, path: Path) -> Iterator[list[Sheet]]:
    from openpyxl import load_workbook

    with _workbook_errors(path):
        _check_unpacked_size(content, path)
        # A formula that was never calculated looks blank among the values, so read both.
        values, formulas = (
            load_workbook(io.BytesIO(content), read_only=True, data_only=only, keep_links=False)
            for only in (True, False)
        )
    with closing(values), closing(formulas):
        yield [
            Sheet(sheet.title, _workbook_lines(sheet, formulas[sheet.title], path))
            for sheet in values.worksheets
            if sheet.sheet_state == "visible"
        ]


def _check_unpacked_size(content: bytes, path: Path) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        size = sum(member.file_size for member in archive.infolist())
    if size > MAX_UNPACKED_MB * 2**20:
        raise InputError(
            f"a workbook may unpack to at most {MAX_UNPACKED_MB} MB. Save the table's sheet as CSV",
            path,
        )


def _workbook_lines(values: Any, formulas: Any, path: Path) -> Iterator[Line]:
    # Some programs write a wrong sheet size, which would cut the table short.
    values.reset_dimensions()
    formulas.reset_dimensions()
    count = 0
    with _workbook_errors(path):
        for number, (row, formula_row) in enumerate(zip(values, formulas, strict=True), start=1):
            count += len(row) or 1
            _check_cell_count(count, path)
            read = enumerate(map(_workbook_cell, row, formula_row))
            if cells := {at: cell for at, cell in read if cell.text or cell.fault}:
                yield Line(number, cells, len(row))


def _workbook_cell(stored: Any, formula: Any) -> Cell:
    value = stored.value
    if value is None:
        # The type "str" marks a formula that was calculated and gave empty text.
        if formula.data_type == "f" and stored.data_type != "str":
            return Cell(fault="the formula has no saved value. Open it in a spreadsheet and save")
        return Cell()
    if stored.data_type == "e" and value != "#N/A":
        return _error_cell(value)
    if isinstance(value, date | time | timedelta):
        cure = "Format the column as Text and type the value again"
        shown = str(value).removesuffix(" 00:00:00")
        return Cell(shown, fault=f"the spreadsheet turned the cell into a date. {cure}")
    if isinstance(value, bool):
        return Cell(str(value).upper())
    if isinstance(value, int | float):
        return Cell(_shown_number(value, stored.number_format), float(value))
    return _text_cell(value)


def _shown_number(value: float, number_format: str) -> str:
    """The 15 digits that a spreadsheet keeps, laid out by an id format such as 000 or "P"-00."""
    digits = f"{value:.15G}"
    parts = _ID_FORMAT_PART.findall(number_format)
    if not digits.isdigit() or "0" not in parts or "".join(parts) != number_format:
        return digits
    places = parts.count("0")
    digits = digits.zfill(places)
    first_place = len(digits) - places + 1
    filling = iter([digits[:first_place], *digits[first_place:]])
    shown = (next(filling) if part == "0" else part.lstrip("\\").strip('"') for part in parts)
    return "".join(shown).strip()
