"""Writes a cohort table. It is a workbook, since CSV cannot keep =1+1 both inert and unchanged."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from openpyxl import Workbook

from villus.core.cohort import read_cases
from villus.core.errors import InputError
from villus.runtime.held_out import visible


class CohortRow(NamedTuple):
    path: str
    patient_id: str
    case_id: str = ""
    label: str = ""
    site: str = ""
    mpp: float | None = None


def write_table(rows: Iterable[CohortRow], path: Path) -> None:
    workbook = Workbook()
    sheet = workbook.worksheets[0]
    table: list[Sequence[str | float | None]] = [CohortRow._fields, *rows]
    for number, row in enumerate(table, start=1):
        for column, value in enumerate(row, start=1):
            cell = sheet.cell(number, column, value or None)
            if value and isinstance(value, str):
                # The type keeps it text on opening, and the format when it is edited.
                cell.data_type, cell.number_format = "s", "@"
    workbook.save(path)


def reads_back(text: str, trial: Path) -> bool:
    """Whether a table can hold it. The reader refuses some, such as an id that looks like a date.

    The reader itself is asked, through the file `trial`, so that the two cannot disagree.
    """
    if text != visible(text):
        return False
    write_table([CohortRow("slide", text)], trial)
    try:
        return read_cases(trial)[0].patient_id == text
    except InputError:
        return False
