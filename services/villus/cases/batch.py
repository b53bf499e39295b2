"""Analyses many cases, of which a bad one stops no other."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from villus.cases.analysis import analyse_case
from villus.core.cohort import Case
from villus.core.errors import InputError
from villus.core.folders import set_aside, write_folder
from villus.core.messages import RESULT_FORMAT, to_json
from villus.core.model_files import Model
from villus.core.progress import Progress, silent
from villus.inference.engine import Engine
from villus.reports.spreadsheet import batch_csv
from villus.v1.result_pb2 import BatchEntry, BatchResult

SUMMARY = "cases.csv"


def analyse_cases(
    cases: Sequence[Case],
    model: Model,
    engine: Engine,
    folder: Path,
    on_refusal: Callable[[InputError], None],
    progress: Progress = silent,
) -> BatchResult:
    """Writes a folder for each case as it ends, and then the summary."""
    # Otherwise a case that is refused now would seem to have a result.
    set_aside(folder, ["cases.json", SUMMARY, "row-[0-9][0-9][0-9][0-9]*"])
    batch = BatchResult(format_version=RESULT_FORMAT)
    for case in progress(cases, "Analysing cases", len(cases)):
        entry = batch.cases.add(case_id=case.case_id, row=case.slides[0].row)
        try:
            analysis = analyse_case(case, model, engine, progress)
        except InputError as error:
            entry.failure = error.problem
            error.path = error.path or case.slides[0].path
            on_refusal(error)
            continue
        analysis.write(folder / _folder_name(case))
        result = analysis.result
        entry.MergeFrom(
            BatchEntry(
                folder=_folder_name(case),
                status=result.status,
                label=result.label,
                probabilities=result.probabilities,
                reasons=result.reasons,
            )
        )
    summary = {SUMMARY: batch_csv(batch, model.card.classes), "cases.json": to_json(batch).encode()}
    write_folder(folder, summary)
    return batch


def _folder_name(case: Case) -> str:
    """The table's row makes it unique, whatever the id holds."""
    harmless = re.sub(r"[^A-Za-z0-9_]+", "-", case.case_id)[:60].strip("-")
    return f"row-{case.slides[0].row:04d}-{harmless}".rstrip("-")
