"""Looks for something other than disease that gives a class away."""

import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import recall_score

from villus.core.ages import age_headings, ages_in_months
from villus.core.cohort import Cohort
from villus.core.errors import InputError
from villus.core.tables import Table, name_rows
from villus.core.units import Floats
from villus.tiling.stain import dyes_of
from villus.v1.model_pb2 import Audit
from villus_training.cohort_slides import CohortSlide, by_case, duplicates, with_tiles
from villus_training.separation import (
    Separation,
    Values,
    by_category,
    by_classifier,
    by_threshold,
    cross_predict,
    regression,
    widest_gap,
)

# A factor confounds if it alone tells two classes apart with this balanced accuracy.
_CONFOUNDING = 0.85
_CONFOUNDING_COLOUR = 0.9
# Disease itself changes a biopsy's size and colour, as when villi flatten and lymphocytes crowd in.
# So these confound only if the classes lie further apart than disease would put them:
# twofold in tiles, or by 3 degrees in a dye's hue, or by 4 grey levels in the glass.
_TILE_COUNT_GAP = math.log(2)
_COLOUR_GAPS = np.repeat([0.05, 4, math.inf], [6, 3, 6])
_NOTABLE = 0.75
_SAME_SCALE = 0.02
_FEW_SCALES = 8


class SlideFacts(NamedTuple):
    file_format: str
    mpp: float


def audit_table(cohort: Cohort, facts: Mapping[int, SlideFacts]) -> Audit:
    """What shows without tiling. `facts` are those of the slides that count, by row."""
    audit = Audit(confounded=False)
    sites = {entry.row: entry.site for case in cohort.cases for entry in case.slides}
    if any(sites.values()):
        _check(audit, cohort, "site", {row: sites[row] for row in facts}, by_category)
    else:
        audit.warnings.append("The table names no sites, so none could be checked or left out.")
    formats = {row: fact.file_format for row, fact in facts.items()}
    _check(audit, cohort, "file format", formats, by_category)
    scales = {row: round(math.log(fact.mpp) / _SAME_SCALE) for row, fact in facts.items()}
    # A few scales are a few scanners, and one class's may lie on both sides of another's.
    is_few = len(set(scales.values())) <= min(_FEW_SCALES, len(cohort.cases) / 4)
    _check(audit, cohort, "scale", scales, by_category if is_few else by_threshold)
    ages = zip((row.number for row in cohort.table.rows), _ages(cohort.table), strict=True)
    aged = {row: age for row, age in ages if row in facts and age is not None}
    _check(audit, cohort, "age", aged, by_threshold)
    return audit


def audit_slides(cohort: Cohort, slides: Sequence[CohortSlide]) -> Audit:
    used = with_tiles(slides)
    facts = {s.entry.row: SlideFacts(s.tiling.file_format, s.tiling.mpp) for s in used}
    audit = audit_table(cohort, facts)
    if "site" in audit.factors and (rows := [s.entry.row for s in used if not s.entry.site]):
        audit.warnings.append(
            f"The site is missing in {name_rows(rows)}, which can hide a shortcut."
        )
    if "age" not in audit.factors:
        audit.warnings.append("Age could not be checked. Give each class ages, in age_months.")
    counts = {c[0].entry.row: math.log(sum(s.tiling.tile_count for s in c)) for c in by_case(used)}
    _check(audit, cohort, "tile count", counts, by_threshold, gap=_TILE_COUNT_GAP)
    colours = {slide.entry.row: _colours(slide) for slide in used}
    _check(audit, cohort, "colour", colours, by_classifier, _CONFOUNDING_COLOUR, _COLOUR_GAPS)
    pairs = [sorted(slide.entry.row for slide in pair) for pair in duplicates(slides)]
    audit.duplicate_count = len(pairs)
    if pairs:
        shown = "; ".join(map(name_rows, pairs[:10])) + ("; and more" if pairs[10:] else "")
        audit.warnings.append(
            f"Near-identical images lie under different patients ({shown}). Such patients were "
            "counted as one, but check their ids and labels."
        )
    return audit


def add_site_from_features(audit: Audit, features: Mapping[CohortSlide, Floats]) -> None:
    means = defaultdict(list)
    for slide, found in features.items():
        if slide.entry.site:
            means[slide.person, slide.entry.site].append(found.mean(axis=0))
    sizes = Counter(site for _, site in means)
    examples = {key: found for key, found in means.items() if sizes[key[1]] > 1}
    if (site_count := len({site for _, site in examples})) > 1:
        truth, called = cross_predict(examples, regression)
        audit.site_from_features = recall_score(
            truth, called, labels=np.unique(truth), average="macro"
        )
        audit.site_by_chance = 1 / site_count


def _ages(table: Table) -> list[float | None]:
    if age_headings(table):
        return ages_in_months(table)
    # Only their order matters here, so "Age at biopsy" needs no unit.
    for heading in table.headings:
        if "age" in re.split(r"[\W_]+", heading.casefold()):
            with suppress(InputError):
                return table.numbers(heading)
    return [None] * len(table.rows)


def _colours(slide: CohortSlide) -> NDArray[np.float64]:
    """The hues of its dyes, the colour of its glass, and the mean and spread of its tissue's."""
    dyes = dyes_of(slide.tiling.stain)
    hues = dyes / np.linalg.norm(dyes, axis=1, keepdims=True)
    return np.concatenate([hues.ravel(), slide.tiling.glass_rgb, slide.colour])


def _check(
    audit: Audit,
    cohort: Cohort,
    factor: str,
    by_row: Mapping[int, Any],
    separate: Callable[[Values, Values], Separation],
    limit: float = _CONFOUNDING,
    gap: float | NDArray[np.float64] = 0,
) -> None:
    values: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for case in cohort.cases:
        for row in (entry.row for entry in case.slides if entry.row in by_row):
            values[case.label][case.patient_id].append(by_row[row])
    # Pair by pair, since a third class that is everywhere would hide two that never meet.
    pairs = itertools.combinations([name for name in cohort.classes if name in values], 2)
    if not (found := {pair: separate(values[pair[0]], values[pair[1]]) for pair in pairs}):
        return

    def past(level: float, least_gap: float | NDArray[np.float64] = 0) -> str:
        return " and ".join(
            " from ".join(pair)
            for pair, (accuracy, beyond_luck) in found.items()
            if beyond_luck and accuracy >= level - 1e-9
            if not np.any(least_gap)
            or (widest_gap(values[pair[0]], values[pair[1]]) >= least_gap).any()
        )

    worst = max(found, key=lambda pair: found[pair].balanced_accuracy)
    accuracy, exposed = found[worst].balanced_accuracy, past(limit, gap)
    audit.factors.append(factor)
    audit.shortcuts.add(
        factor=factor, classes=worst, balanced_accuracy=accuracy, confounds=bool(exposed)
    )
    if exposed:
        audit.confounded = True
        audit.findings.append(
            f"In the cohort, {factor} alone tells {exposed}, so a model can score well by "
            f"learning the {factor} and not the disease."
        )
    elif notable := past(_NOTABLE):
        audit.warnings.append(
            f"In the cohort, {factor} alone tells {notable} with up to {accuracy:.0%} balanced "
            "accuracy, which a model may have made use of."
        )
