"""Gathers what a validation's report shows beyond its figures: errors, and who they befell."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from villus.core import outputs
from villus.core.cohort import Cohort
from villus.core.errors import InputError
from villus.core.messages import box_of, ranked
from villus.core.model_files import Model
from villus.core.tables import Table, is_missing
from villus.inference.verdict import MIN_SENSITIVITY, model_doubts
from villus.reports.pictures import jpeg
from villus.reports.spreadsheet import to_csv
from villus.reports.validation_report import Evidence, Mistake, Subgroup, validation_report
from villus.tiling.slide import open_slide
from villus.tiling.tiles import read_portrait
from villus.v1.model_pb2 import Audit, Evaluation
from villus_training.validation import Trial, by_image, by_whole_case

_MISTAKES_SHOWN = 12
_MOST_GROUPS = 12
_LEAST_PATIENTS = 3
_GRADE = re.compile(r"(\d|[IV]{1,3})[a-c]?")
_NOT_GROUPED = "path|patientid|caseid|label"


def evidence_files(
    model: Model, cohort: Cohort, trials: Sequence[Trial], evaluation: Evaluation, audit: Audit
) -> dict[str, bytes]:
    """They name the table's rows, and no patient or file."""
    doubts = [doubt.message for doubt in model_doubts(model.card)]
    page, table = outputs.VALIDATION_PAGE, outputs.VALIDATION_TABLE
    if evaluation.model_digest:
        page, table = outputs.EVALUATION_PAGE, outputs.EVALUATION_TABLE
    if not trials:
        return {page: validation_report(model, evaluation, audit, doubts, None)}
    evidence = Evidence(
        by_image(trials),
        by_whole_case(trials),
        _worst_mistakes(trials),
        dict(_subgroups(cohort.table, trials)),
    )
    return {
        page: validation_report(model, evaluation, audit, doubts, evidence),
        table: _table(trials),
    }


def site_warnings(evaluation: Evaluation) -> Iterator[str]:
    for site in evaluation.left_out_sites:
        tested = [scores for scores in site.case.classes if scores.count]
        if missed := [one.name for one in tested if one.sensitivity.value < MIN_SENSITIVITY]:
            yield (
                f"At {site.site}, a model that had not seen its patients missed most cases of "
                f"{' and '.join(missed)}. Do not expect it to work at a new site."
            )


def _called(trial: Trial) -> str:
    return ranked(trial.result.probabilities)[0][0] if trial.result.probabilities else ""


def _worst_mistakes(trials: Sequence[Trial]) -> list[Mistake]:
    """Those that got a label come first, since nothing would have warned of them."""
    wrong = [trial for trial in trials if _called(trial) not in ("", trial.case.label)]
    wrong.sort(key=lambda t: (not t.result.label, t.result.probabilities[t.case.label]))
    return [_mistake(trial) for trial in wrong[:_MISTAKES_SHOWN]]


def _mistake(trial: Trial) -> Mistake:
    called, results = _called(trial), trial.result.slides
    tiles = [(s, t) for s, result in zip(trial.slides, results, strict=True) for t in result.tiles]
    source, tile = max(tiles, key=lambda pair: pair[1].probabilities[called])
    with open_slide(source.entry.path, source.entry.mpp) as slide:
        picture = jpeg(read_portrait(slide, source.plan, box_of(tile.box)))
    probability, labelled = trial.result.probabilities[called], bool(trial.result.label)
    return Mistake(source.entry.row, trial.case.label, called, probability, labelled, picture)


def _subgroups(table: Table, trials: Sequence[Trial]) -> Iterator[tuple[str, list[Subgroup]]]:
    patient_count = len({trial.case.patient_id for trial in trials})
    for heading in table.headings:
        if heading in table.columns_like(_NOT_GROUPED):
            continue
        values = _groups(table, heading, min(_MOST_GROUPS, patient_count // 2))
        members = defaultdict(list)
        for trial in trials if values else ():
            for value in {values[slide.entry.row] for slide in trial.slides}:
                members[value].append(trial)
        for key in [key for key in members if not _may_be_shown(key[-1], members[key])]:
            members[math.inf, "other"] += members.pop(key)
        if len(members) > 1:
            yield heading, [_subgroup(key[-1], members[key]) for key in sorted(members)]


def _may_be_shown(value: str, trials: Sequence[Trial]) -> bool:
    """A rare value may be a note that names someone."""
    patients = {trial.case.patient_id for trial in trials}
    return len(patients) >= _LEAST_PATIENTS or bool(_GRADE.fullmatch(value))


def _groups(table: Table, heading: str, most: int) -> dict[int, tuple[float, str]]:
    """Each row's group, with a number to sort by. Free text, such as names, makes none."""
    try:
        texts = {row.number: table.text(row, heading) for row in table.rows}
        if len({text.casefold() for text in texts.values()}) <= most:
            spellings = {text.casefold(): text for text in texts.values() if not is_missing(text)}
            return {row: (0, spellings.get(t.casefold(), "missing")) for row, t in texts.items()}
        numbers = dict(zip(texts, table.numbers(heading), strict=True))
    except InputError:
        return {}
    if not (known := [number for number in numbers.values() if number is not None]):
        return {}
    low, high = np.percentile(known, [100 / 3, 200 / 3])
    names = f"up to {low:.3g}", f"{low:.3g} to {high:.3g}", f"over {high:.3g}", "missing"
    thirds = {row: 3 if n is None else int(n > low) + int(n > high) for row, n in numbers.items()}
    return {row: (third, names[third]) for row, third in thirds.items()}


def _subgroup(value: str, trials: Sequence[Trial]) -> Subgroup:
    wrong = [trial for trial in trials if _called(trial) != trial.case.label]
    healthy = trials[0].card.healthy_class
    missed = sum(bool(healthy) and _called(trial) == healthy for trial in wrong)
    return Subgroup(
        value, len(trials), len(wrong), missed, sum(bool(t.result.label) for t in wrong)
    )


def _table(trials: Sequence[Trial]) -> bytes:
    classes = trials[0].card.classes
    shares = [f"{part}_p_{name}" for part in ("slide", "case") for name in classes]
    rows: list[list[str | float | None]] = []
    for trial in trials:
        reasons = " ".join(reason.message for reason in trial.result.reasons)
        for source, slide in zip(trial.slides, trial.result.slides, strict=True):
            found = [part.probabilities.get(n) for part in (slide, trial.result) for n in classes]
            place = source.entry.row, trial.fold or None
            rows.append([*place, trial.case.label, trial.result.label, *found, reasons])
    return to_csv([["row", "fold", "truth", "label", *shares, "reason"], *sorted(rows)])
