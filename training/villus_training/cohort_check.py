"""Finds what would stop or weaken training, without analysing any tissue."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from villus.core.ages import ages_in_months
from villus.core.cohort import Cohort, SlideEntry
from villus.core.companions import file_sha256
from villus.core.errors import InputError
from villus.core.progress import Progress
from villus.core.table_one import table_one
from villus.core.tables import name_rows
from villus.tiling.slide import open_slide
from villus.tiling.survey import MAX_ENLARGEMENT
from villus.v1.cohort_pb2 import CohortCheck
from villus_training.audit import SlideFacts, audit_table
from villus_training.cohort_slides import encoder_scale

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
    sizes = Counter(label for label, _ in {(one.label, one.patient_id) for one in cohort.cases})
    problems = [*_unsplittable(sizes), *_unopened(failures), *_copies(headers, progress)]
    if len(problems) > _PROBLEMS_SHOWN:
        problems[_PROBLEMS_SHOWN:] = [f"There are {len(problems) - _PROBLEMS_SHOWN} more problems."]
    facts = {header.entry.row: header.facts for header in headers}
    return CohortCheck(
        groups=groups,
        audit=None if failures else audit_table(cohort, facts),
        problems=problems,
        warnings=[
            *_small_classes(sizes),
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


def _unsplittable(class_sizes: Counter[str]) -> Iterator[str]:
    for label in sorted(label for label, size in class_sizes.items() if size == 1):
        yield (
            f"Class {label!r} has too few patients to train on some and set others aside. "
            "Add patients, or correct the label."
        )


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
    return file_sha256(header.entry.path)


def _small_classes(class_sizes: Counter[str]) -> Iterator[str]:
    for label, size in sorted(class_sizes.items()):
        if 1 < size < _FEW_PATIENTS:
            yield (
                f"Class {label!r} has fewer than {_FEW_PATIENTS} patients ({size}), "
                "so validation can say little of how often it is missed."
            )


def _blind_spots(cohort: Cohort, entries: Sequence[SlideEntry]) -> Iterator[str]:
    """The audit itself says if there is no site at all."""
    sites = {entry.site for entry in entries} - {""}
    if sites and (rows := [entry.row for entry in entries if not entry.site]):
        yield f"The site is missing in {name_rows(rows)}, which weakens the audit."
    if len(sites) == 1:
        yield "There is one site, so validation cannot show whether a model works at another."
    ageless = [place for place, age in enumerate(ages_in_months(cohort.table)) if age is None]
    if len(ageless) == len(entries):
        yield "No row gives the age, so nothing shows whether class follows it. Add age_months."
    elif ageless:
        yield f"The age is missing in {cohort.table.name_places(ageless)}, which weakens the audit."


def _scales(headers: Sequence[_Header]) -> Iterator[str]:
    limit = MAX_ENLARGEMENT * encoder_scale(header.facts.mpp for header in headers)
    if coarse := [header for header in headers if header.facts.mpp > limit]:
        yield (
            f"In {name_rows(header.entry.row for header in coarse)}, the scale is too coarse for "
            "the cohort's usual tiles. Train with --target-mpp "
            f"{max(header.facts.mpp for header in coarse):.3g}, or use finer scans."
        )
    if rescaled := [header.entry.row for header in headers if header.is_rescaled]:
        yield f"In {name_rows(rescaled)}, column mpp replaces another scale that the file records."
