"""The biopsy paper's Table 1: who is in each class, at each site."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from villus.core.ages import ages_in_months
from villus.core.cohort import Cohort
from villus.core.errors import InputError
from villus.core.growth import Growth, score_growth
from villus.core.measurements import read_sexes
from villus.core.tables import Table
from villus.core.who import PLAUSIBLE, Values
from villus.v1.cohort_pb2 import PatientGroup, Quartiles

# Past this a z-score is a code for a missing value, such as -99.
_LARGEST_SCORE = 20
# Scores that were rounded, or that came from another of WHO's programs, differ by less.
_SAME_SCORE = 0.1


class TableOne(NamedTuple):
    groups: list[PatientGroup]
    warnings: list[str]


class _Image(NamedTuple):
    place: int
    """Among the table's rows, from 0."""
    patient_id: str
    label: str
    site: str


def table_one(cohort: Cohort) -> TableOne:
    """Training reads neither sex nor growth, so a fault in those is only a warning."""
    table = cohort.table
    place_of = {row.number: place for place, row in enumerate(table.rows)}
    images = sorted(
        _Image(place_of[slide.row], case.patient_id, case.label, slide.site)
        for case in cohort.cases
        for slide in case.slides
    )
    values = {"age_months": np.array(ages_in_months(table), np.float64)}
    sexes: Mapping[str, str] = {}
    warnings: list[str] = []
    left_out = "sex and the z-scores"
    try:
        sexes = _sex_by_patient(table, images)
        left_out = "the z-scores"
        growth = _growth(table)
    except InputError as error:
        warnings.append(f"Table 1 leaves out {left_out}, because of {error.problem}.")
        values |= dict.fromkeys(PLAUSIBLE, np.full(len(images), np.nan))
    else:
        values |= growth.scores
        warnings += growth.warnings
    groups = [
        _group(label, site, members, sexes, values)
        for label, site, members in _memberships(images, cohort.classes)
    ]
    return TableOne(groups, warnings)


def _sex_by_patient(table: Table, images: Sequence[_Image]) -> dict[str, str]:
    sexes: dict[str, str] = {}
    for row, image, sex in zip(table.rows, images, read_sexes(table), strict=True):
        if sex and sexes.setdefault(image.patient_id, sex) != sex:
            problem = "an earlier row gives this patient another sex. Correct the sex or the id"
            raise table.refusal(row, "sex", problem)
    return sexes


def _growth(table: Table) -> Growth:
    """The table's own scores, and where it has none, those of its measurements."""
    computed = score_growth(table)
    scores, warnings = {}, list(computed.warnings)
    for name, ours in computed.scores.items():
        given = np.array(table.numbers(name), np.float64)
        if len(codes := np.flatnonzero(abs(given) > _LARGEST_SCORE)):
            problem = f"{given[codes[0]]:g} is no z-score. Leave a missing value blank"
            raise table.refusal(table.rows[codes[0]], name, problem)
        if len(differing := np.flatnonzero(abs(given - ours) > _SAME_SCORE)):
            warnings.append(
                f"In {table.name_places(differing)}, {name} is not "
                "WHO's score for the row's measurements. Table 1 uses it as written."
            )
        scores[name] = np.where(np.isnan(given), ours, given)
    return Growth(scores, warnings)


def _memberships(
    images: Sequence[_Image], classes: Sequence[str]
) -> Iterator[tuple[str | None, str | None, Sequence[_Image]]]:
    yield None, None, images
    by_class: dict[str, dict[str, list[_Image]]] = {label: defaultdict(list) for label in classes}
    for image in images:
        by_class[image.label][image.site].append(image)
    has_sites = any(image.site for image in images)
    for label, by_site in by_class.items():
        if len(by_site) > 1 or not has_sites:
            yield label, None, sorted(image for members in by_site.values() for image in members)
        if has_sites:
            for site in sorted(by_site, key=lambda site: (not site, site.casefold())):
                yield label, site, by_site[site]


def _group(
    label: str | None,
    site: str | None,
    images: Sequence[_Image],
    sexes: Mapping[str, str],
    values: Mapping[str, Values],
) -> PatientGroup:
    patients = {image.patient_id for image in images}
    counts = Counter(sexes.get(patient, "") for patient in patients)
    group = PatientGroup(
        label=label,
        site=site,
        patient_count=len(patients),
        image_count=len(images),
        male_count=counts["male"],
        female_count=counts["female"],
        unknown_sex_count=counts[""],
    )
    for name, column in values.items():
        getattr(group, name).CopyFrom(_quartiles(_first_values(images, column), len(patients)))
    return group


def _first_values(images: Iterable[_Image], column: Values) -> list[float]:
    """One a patient, so that a child with many slides weighs no more than a child with one."""
    first: dict[str, float] = {}
    for image in images:
        if not math.isnan(value := column[image.place]):
            first.setdefault(image.patient_id, value)
    return list(first.values())


def _quartiles(values: Sequence[float], patient_count: int) -> Quartiles:
    summary = Quartiles(missing_count=patient_count - len(values))
    if values:
        summary.low, summary.median, summary.high = np.percentile(values, (25, 50, 75)).round(6)
    return summary
