"""Analyses many cases, of which a bad one stops no other."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from villus.cases.analysis import analyse_case
from villus.core.cohort import Case
from villus.core.errors import InputError
from villus.core.folders import prepare_folder, write_folder
from villus.core.messages import RESULT_FORMAT, to_json
from villus.core.model_files import Model
from villus.core.progress import Progress, silent
from villus.inference.engine import Engine
from villus.reports.spreadsheet import batch_csv
from villus.v1.result_pb2 import BatchEntry, BatchResult, CaseResult

SUMMARY = "summary.csv"
_SUMMARY_JSON = "summary.json"
_OUTPUTS = (_SUMMARY_JSON, SUMMARY, "row-[0-9][0-9][0-9][0-9]*/")


def prepare_batch_folder(folder: Path, inputs: Sequence[Path]) -> None:
    """Sets an earlier run's outputs aside, unless that would move the user's own files."""
    outputs = {path.resolve() for pattern in _OUTPUTS for path in folder.glob(pattern)}
    for path in inputs:
        real = Path(os.path.realpath(path))
        if outputs.intersection([real, *real.parents]):
            raise InputError("the outputs would take its place. Give --out another folder", path)
    prepare_folder(folder, stale=_OUTPUTS)


def analyse_cases(
    cases: Sequence[Case],
    model: Model,
    engine: Engine,
    folder: Path,
    on_outcome: Callable[[Case, CaseResult | InputError], None],
    progress: Progress = silent,
) -> BatchResult:
    """Writes a folder for each case as it ends, and then the summary."""
    batch = BatchResult(format_version=RESULT_FORMAT)
    for case in progress(cases, "Analysing cases", len(cases)):
        entry = batch.cases.add(case_id=case.case_id, row=case.slides[0].row)
        try:
            analysis = analyse_case(case, model, engine, progress)
        except InputError as error:
            entry.failure = error.problem
            on_outcome(case, error)
            continue
        analysis.write(folder / _folder_name(case))
        on_outcome(case, result := analysis.result)
        entry.MergeFrom(
            BatchEntry(
                folder=_folder_name(case),
                status=result.status,
                label=result.label,
                probabilities=result.probabilities,
                reasons=result.reasons,
            )
        )
    summary = {
        SUMMARY: batch_csv(batch, model.card.classes),
        _SUMMARY_JSON: to_json(batch).encode(),
    }
    write_folder(folder, summary)
    return batch


def _folder_name(case: Case) -> str:
    """The table's row makes it unique, whatever the id holds."""
    harmless = re.sub(r"[^A-Za-z0-9_]+", "-", case.case_id)[:60].strip("-")
    return f"row-{case.slides[0].row:04d}-{harmless}".rstrip("-")
