"""CSV that a spreadsheet opens without running any of it."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from villus.v1.result_pb2 import BatchResult, Status

_FORMULA_STARTS = ("=", "+", "-", "@")
# Neither runs, and a mark before them would spoil a number or a missing value.
_NEGATIVE_OR_DASH = re.compile(r"-([0-9.,]+([eE][+-]?[0-9]+)?)?")


def to_csv(rows: Iterable[Sequence[str | float | None]]) -> bytes:
    # Excel takes a file without a byte order mark for the local code page.
    return csv_text(rows).encode("utf-8-sig")


def csv_text(rows: Iterable[Sequence[str | float | None]]) -> str:
    text = io.StringIO()
    # Quoted, so that a spreadsheet that splits at semicolons cannot start a cell inside text.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def batch_csv(batch: BatchResult, classes: Sequence[str]) -> bytes:
    shares = (f"p_{name}" for name in classes)
    header = ["row", "case_id", "folder", "status", "label", *shares, "reason"]
    rows: list[Sequence[str | float | None]] = [header]
    for case in batch.cases:
        status = "REFUSED" if case.failure else Status.Name(case.status).removeprefix("STATUS_")
        reason = case.failure or " ".join(reason.message for reason in case.reasons)
        probabilities = (case.probabilities.get(name) for name in classes)
        rows.append(
            [case.row, case.case_id, case.folder, status, case.label, *probabilities, reason]
        )
    return to_csv(rows)


def _inert(cell: str | float | None) -> str | float | None:
    if not isinstance(cell, str) or not cell.lstrip().startswith(_FORMULA_STARTS):
        return cell
    return cell if _NEGATIVE_OR_DASH.fullmatch(cell) else f"'{cell}"
