"""Groups the rows of a table of slides into cases, and refuses rows that contradict each other.

Messages name rows and never ids or slide names, which can identify a patient.
"""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from villus.core.errors import InputError
from villus.core.tables import Row, Table, is_missing, name_rows, read_table
from villus.core.units import check_mpp

_LONGEST_TAIL = 32
_WINDOWS_ROOT = re.compile(r"[A-Za-z]:[\\/]|\\\\")
_MONTH = "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
# What a spreadsheet makes of the ids 1-2, 3-45 and 1234567890123456. Distinct ids can merge.
_REWRITTEN_ID = re.compile(rf"\d\d?-{_MONTH}|{_MONTH}-\d\d|\d([.,]\d+)?E\+\d\d")


@dataclass(frozen=True)
class SlideEntry:
    path: Path
    mpp: float | None = None
    row: int = 0
    site: str = ""
    fallback_mpp: float | None = None
    """The scale to take if neither `mpp` nor the file gives one."""


@dataclass(frozen=True)
class Case:
    case_id: str
    slides: tuple[SlideEntry, ...]
    patient_id: str = ""
    label: str = ""


@dataclass(frozen=True)
class Cohort:
    path: Path
    cases: tuple[Case, ...]
    classes: tuple[str, ...]
    table: Table
    """For its further columns. A slide's `row` is its row's `number`."""


class _Record(NamedTuple):
    slide: SlideEntry
    case_id: str
    patient_id: str
    label: str


def read_cohort(path: Path, least_classes: int = 2) -> Cohort:
    """Labelled cases in the table's order. Without case ids, each patient is one case."""
    table = read_table(path, ("path", "patient_id", "label"), ("case_id", "site", "mpp"))
    patients = _ids(table, "patient_id")
    case_ids = _ids(table, "case_id") if _is_used(table, "case_id") else patients
    labels = _commonest_spellings([_filled(table, row, "label") for row in table.rows])
    sites = _commonest_spellings([_text_or_blank(table, row, "site") for row in table.rows])
    slides = _slides(table, sites)
    cases = _cases(map(_Record, slides, case_ids, patients, labels), path)
    classes = tuple(sorted(set(labels), key=str.casefold))
    if len(classes) < least_classes:
        raise InputError(
            f"every row has the label {classes[0]!r}. Add cases of at least one other class", path
        )
    _refuse_missing_files(slides, table)
    return Cohort(path, cases, classes, table)


def read_cases(path: Path) -> tuple[Case, ...]:
    """Cases to analyse, in the table's order. Their files may be missing.

    Without case ids, each patient is one case, and its `case_id` is left empty.
    """
    table = read_table(path, ("path",), ("case_id", "patient_id", "mpp"))
    has_cases = _is_used(table, "case_id")
    if not has_cases and not _is_used(table, "patient_id"):
        raise InputError(
            "nothing says which slides belong together. Add a column case_id or patient_id", path
        )
    blanks = [""] * len(table.rows)
    case_ids = _ids(table, "case_id") if has_cases else blanks
    patients = _ids(table, "patient_id", in_every_row=not has_cases)
    return _cases(map(_Record, _slides(table, blanks), case_ids, patients, blanks), path)


def _is_used(table: Table, column: str) -> bool:
    return any(_text_or_blank(table, row, column) for row in table.rows)


def _text_or_blank(table: Table, row: Row, column: str) -> str:
    text = table.text(row, column)
    if "\n" in text or "\r" in text:
        raise table.refusal(row, column, "the cell has several lines. Give one value a row")
    return "" if is_missing(text) else text


def _filled(table: Table, row: Row, column: str) -> str:
    if text := _text_or_blank(table, row, column):
        return text
    problem = "the value is missing. Fill it in (merged cells fill one row only) or delete the row"
    raise table.refusal(row, column, problem)


def spelled_alike(text: str) -> str:
    """Equal for ids or names that differ only in letter case or spacing."""
    return _folded(text, "")


def _folded(text: str, space: str) -> str:
    return space.join(unicodedata.normalize("NFKC", text).casefold().split())


def _ids(table: Table, column: str, *, in_every_row: bool = True) -> list[str]:
    read = _filled if in_every_row else _text_or_blank
    ids = [read(table, row, column) for row in table.rows]
    first_seen: dict[str, tuple[str, int]] = {}
    for row, text in zip(table.rows, ids, strict=True):
        if _REWRITTEN_ID.fullmatch(text):
            raise table.refusal(
                row,
                column,
                "a spreadsheet seems to have turned this id into a date or a rounded number. "
                "Format the column as Text and type the id again",
            )
        spelling, first_row = first_seen.setdefault(spelled_alike(text), (text, row.number))
        if spelling != text:
            raise InputError(
                f"{name_rows([first_row, row.number])}, column {column}: the ids differ only in "
                "letter case or spacing. Spell them alike, or make them clearly different",
                table.path,
            )
    return ids


def _commonest_spellings(names: list[str]) -> list[str]:
    chosen: dict[str, str] = {}
    for name, _ in Counter(names).most_common():  # Ties come in the order first seen.
        chosen.setdefault(_folded(name, " "), name)
    return [chosen[_folded(name, " ")] for name in names]


def _slides(table: Table, sites: list[str]) -> list[SlideEntry]:
    folder = table.path.absolute().parent
    slides = []
    for row, mpp, site in zip(table.rows, table.numbers("mpp"), sites, strict=True):
        if mpp is not None:
            try:
                check_mpp(mpp, "the scale")
            except InputError as error:
                raise table.refusal(row, "mpp", error.problem) from error
        slides.append(SlideEntry(_slide_path(table, row, folder), mpp, row.number, site))
    return slides


def _written_path(table: Table, row: Row) -> str:
    """Without the quotes that Windows adds in "Copy as path"."""
    return _filled(table, row, "path").strip('"')


def _is_foreign(written: str) -> bool:
    return os.name != "nt" and bool(_WINDOWS_ROOT.match(written))


def _exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110 (Path.exists raises on a name that is too long)


def _as_stored(folder: Path, name: str) -> Path:
    """macOS writes é as two characters and other systems as one; a copy keeps either."""
    spellings = (name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name))
    return next((folder / one for one in spellings if _exists(folder / one)), folder / name)


def _file_identity(record: _Record) -> str:
    path = record.slide.path
    return str(path.resolve()) if _exists(path) else os.path.normpath(path)


def _slide_path(table: Table, row: Row, folder: Path) -> Path:
    written = _written_path(table, row)
    if not _is_foreign(written):
        return _as_stored(folder, written.replace("\\", "/"))
    parts = PureWindowsPath(written).parts[1:][-_LONGEST_TAIL:]
    tails = (_as_stored(folder, "/".join(parts[start:])) for start in range(len(parts)))
    found = [tail for tail in tails if _exists(tail)]
    if len(found) > 1:
        raise table.refusal(
            row,
            "path",
            f"this Windows path could mean {len(found)} files under the table's folder. "
            "Write it relative to that folder",
        )
    return found[0] if found else Path(written)


def _refuse_missing_files(slides: list[SlideEntry], table: Table) -> None:
    missing = [
        row for row, slide in zip(table.rows, slides, strict=True) if not _exists(slide.path)
    ]
    if not missing:
        return
    cure = "Correct the path; a relative one starts at the table's folder"
    if _is_foreign(_written_path(table, missing[0])):
        cure = "This system has no Windows drives: write the path relative to the table's folder"
    rows = name_rows(row.number for row in missing)
    raise InputError(f"{rows}, column path: the file is not there. {cure}", table.path)


def _cases(records: Iterable[_Record], path: Path) -> tuple[Case, ...]:
    listed = list(records)
    for same_file in _grouped(listed, _file_identity):
        _refuse_repeated_file(same_file, path)
    groups = _grouped(listed, lambda record: record.case_id or record.patient_id)
    return tuple(_case(group, path) for group in groups)


def _grouped(records: list[_Record], key: Callable[[_Record], str]) -> Iterable[list[_Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[key(record)].append(record)
    return groups.values()


def _refuse_repeated_file(records: list[_Record], path: Path) -> None:
    if len(records) == 1:
        return
    patients = {record.patient_id for record in records} - {""}
    cause = "under different patients" if len(patients) > 1 else "more than once"
    raise InputError(
        f"{name_rows(record.slide.row for record in records)}, column path: one image is listed "
        f"{cause}. Keep one row or, if they mean different files, write each path relative to "
        "the table's folder",
        path,
    )


def _case(records: list[_Record], path: Path) -> Case:
    patient_id = _agreed(
        {record.slide.row: record.patient_id for record in records},
        "column patient_id: one case has different patients. Give each patient's cases their own "
        "case_id",
        path,
    )
    label = _agreed(
        {record.slide.row: record.label for record in records},
        "column label: one case has different labels. Correct the label or, if these are separate "
        "biopsies, add a case_id that tells them apart",
        path,
    )
    return Case(records[0].case_id, tuple(record.slide for record in records), patient_id, label)


def _agreed(values_by_row: dict[int, str], problem: str, path: Path) -> str:
    """The one value that the rows give, leaving blanks aside."""
    first_rows: dict[str, int] = {}
    for row, value in values_by_row.items():
        if value:
            first_rows.setdefault(value, row)
    if len(first_rows) > 1:
        raise InputError(f"{name_rows(first_rows.values())}, {problem}", path)
    return next(iter(first_rows), "")
