"""Finds what would stop or weaken training, without analysing any tissue."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from villus.core.ages import ages_in_months
from villus.core.cohort import Cohort, SlideEntry
from villus.core.errors import InputError
from villus.core.folds import assign_folds
from villus.core.progress import Progress
from villus.core.table_one import table_one
from villus.core.tables import name_rows
from villus.core.units import Geometry
from villus.tiling.slide import open_slide
from villus.tiling.survey import MAX_ENLARGEMENT
from villus.v1.cohort_pb2 import CohortCheck
from villus_training.audit import SlideFacts, audit_table

# With fewer, one of ten folds tests none of the class.
_FEW_PATIENTS = 10
_PROBLEMS_SHOWN = 20


class _Header(NamedTuple):
    entry: SlideEntry
    facts: SlideFacts
    likeness: str | int
    """Its series id, or else its size. Only files that share a size have to be read whole."""
    is_rescaled: bool


class _Failure(NamedTuple):
    row: int
    problem: str


def check_cohort(cohort: Cohort, progress: Progress) -> CohortCheck:
    groups, table_warnings = table_one(cohort)
    entries = sorted((one for case in cohort.cases for one in case.slides), key=lambda one: one.row)
    opened = list(progress(map(_open, entries), "Opening the slides", len(entries)))
    headers = [one for one in opened if isinstance(one, _Header)]
    failures = [one for one in opened if isinstance(one, _Failure)]
    problems = [*_unsplittable(cohort), *_unopened(failures), *_copies(headers, progress)]
    if len(problems) > _PROBLEMS_SHOWN:
        problems[_PROBLEMS_SHOWN:] = [f"There are {len(problems) - _PROBLEMS_SHOWN} more problems."]
    facts = {header.entry.row: header.facts for header in headers}
    return CohortCheck(
        groups=groups,
        audit=None if failures else audit_table(cohort, facts),
        problems=problems,
        warnings=[
            *_small_classes(cohort),
            *_blind_spots(cohort, entries),
            *_scales(headers),
            *table_warnings,
        ],
    )


def _open(entry: SlideEntry) -> _Header | _Failure:
    try:
        with open_slide(entry.path, entry.mpp) as slide:
            facts = SlideFacts(slide.description.file_format, max(slide.scale))
            likeness = slide.description.series_id or entry.path.stat().st_size
            return _Header(entry, facts, likeness, slide.overridden_mpp is not None)
    except InputError as error:
        return _Failure(entry.row, error.problem)


def _unsplittable(cohort: Cohort) -> Iterator[str]:
    try:
        assign_folds(cohort, fold_count=_FEW_PATIENTS, seed=0)
    except InputError as error:
        yield f"The {error.problem}."


def _unopened(failures: Sequence[_Failure]) -> Iterator[str]:
    rows = defaultdict(list)
    for failure in failures:
        rows[failure.problem].append(failure.row)
    for problem, numbers in rows.items():
        yield f"In {name_rows(numbers)}, column path: {problem}."


def _copies(headers: Sequence[_Header], progress: Progress) -> Iterator[str]:
    alike = Counter(header.likeness for header in headers)
    suspects = [header for header in headers if alike[header.likeness] > 1]
    content_ids = progress(map(_content_id, suspects), "Looking for copies", len(suspects))
    rows = defaultdict(list)
    for content_id, header in zip(content_ids, suspects, strict=True):
        rows[content_id].append(header.entry.row)
    for numbers in rows.values():
        if len(numbers) > 1:
            yield f"In {name_rows(numbers)}, one image is listed under several names. Keep one."


def _content_id(header: _Header) -> str:
    if isinstance(header.likeness, str):
        return header.likeness
    with header.entry.path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _small_classes(cohort: Cohort) -> Iterator[str]:
    counts = Counter(label for label, _ in {(one.label, one.patient_id) for one in cohort.cases})
    for label in cohort.classes:
        if counts[label] < _FEW_PATIENTS:
            yield (
                f"Class {label!r} has fewer than {_FEW_PATIENTS} patients ({counts[label]}), "
                "so validation can say little of how often it is missed."
            )


def _blind_spots(cohort: Cohort, entries: Sequence[SlideEntry]) -> Iterator[str]:
    known = {
        ("site", "site"): [bool(entry.site) for entry in entries],
        ("age", "age_months"): [age is not None for age in ages_in_months(cohort.table)],
    }
    for (factor, column), filled in known.items():
        rows = [entry.row for entry, has in zip(entries, filled, strict=True) if not has]
        if len(rows) == len(entries):
            yield (
                f"No row gives the {factor}, so nothing shows whether class follows it. "
                f"Add a column {column}."
            )
        elif rows:
            yield f"The {factor} is missing in {name_rows(rows)}, which weakens the audit."
    if len({entry.site for entry in entries} - {""}) == 1:
        yield "There is one site, so validation cannot show whether a model works at another."


def _scales(headers: Sequence[_Header]) -> Iterator[str]:
    limit = MAX_ENLARGEMENT * Geometry().mpp
    if coarse := [header for header in headers if header.facts.mpp > limit]:
        yield (
            f"In {name_rows(header.entry.row for header in coarse)}, the scale is too coarse for "
            f"the default tiles. Train with --target-mpp "
            f"{max(header.facts.mpp for header in coarse):.3g}, or use finer scans."
        )
    if rescaled := [header.entry.row for header in headers if header.is_rescaled]:
        yield f"In {name_rows(rescaled)}, column mpp replaces another scale that the file records."
