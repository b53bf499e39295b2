"""Looks for something other than disease that gives a class away."""

import itertools
import math
import statistics
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from villus.core.ages import age_headings, ages_in_months
from villus.core.cohort import Cohort
from villus.core.folds import assign_folds
from villus.core.metrics import balancing_weights
from villus.core.tables import name_rows
from villus.core.units import Floats
from villus.tiling.stain import dyes_of
from villus.v1.model_pb2 import Audit
from villus_training.cohort_slides import CohortSlide, by_case, duplicates, with_tiles

# A factor confounds if it alone tells two classes apart with this balanced accuracy.
_CONFOUNDING = 0.85
_CONFOUNDING_COLOUR = 0.9
# Disease itself changes a biopsy's size and colour, as when villi flatten and lymphocytes crowd in.
# So these confound only if the classes' medians lie further apart than disease would put them:
# twofold in tiles, or by 2 degrees in a dye's hue, or by 4 grey levels in the glass.
_TILE_COUNT_GAP = math.log(2)
_COLOUR_GAPS = np.repeat([0.04, 4, math.inf], [6, 3, 6])
_NOTABLE = 0.75
# A number can order a few patients by class through luck.
_MAX_P_VALUE = 0.01
_FOLDS = 5
_SAME_SCALE = 0.02

Values = Mapping[str, list[Any]]
"""For each patient of one class, the factor's value for each slide."""


class SlideFacts(NamedTuple):
    file_format: str
    mpp: float


class _Separation(NamedTuple):
    balanced_accuracy: float
    beyond_luck: bool


def audit_table(cohort: Cohort, facts: Mapping[int, SlideFacts]) -> Audit:
    """What shows without tiling. `facts` are those of the slides that count, by row."""
    table, audit = cohort.table, Audit(confounded=False)
    sites = {entry.row: entry.site for case in cohort.cases for entry in case.slides}
    # Only their order matters here, so ages need no unit.
    ages = ages_in_months(table) if age_headings(table) else table.numbers("age")
    aged = {row.number: age for row, age in zip(table.rows, ages, strict=True) if age is not None}
    scales = {row: round(math.log(fact.mpp) / _SAME_SCALE) for row, fact in facts.items()}
    if any(sites.values()):
        _check(audit, cohort, "site", {row: sites[row] for row in facts}, _by_category)
    else:
        audit.warnings.append("The table names no sites, so none could be checked or left out.")
    formats = {row: fact.file_format for row, fact in facts.items()}
    _check(audit, cohort, "file format", formats, _by_category)
    _check(audit, cohort, "scale", scales, _by_threshold)
    _check(audit, cohort, "age", {row: aged[row] for row in facts if row in aged}, _by_threshold)
    return audit


def audit_slides(cohort: Cohort, slides: Sequence[CohortSlide]) -> Audit:
    used = with_tiles(slides)
    facts = {s.entry.row: SlideFacts(s.tiling.file_format, s.tiling.mpp) for s in used}
    audit = audit_table(cohort, facts)
    counts = {c[0].entry.row: math.log(sum(s.tiling.tile_count for s in c)) for c in by_case(used)}
    _check(audit, cohort, "tile count", counts, _by_threshold, gap=_TILE_COUNT_GAP)
    colours = {slide.entry.row: _colours(slide) for slide in used}
    _check(audit, cohort, "colour", colours, _by_regression, _CONFOUNDING_COLOUR, _COLOUR_GAPS)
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
    """Within each class the features are centred, or disease would pass for a site."""
    means, classes = defaultdict(list), defaultdict(list)
    for slide, found in features.items():
        classes[slide.case.label].append(found.mean(axis=0))
    centres = {label: np.mean(found, axis=0) for label, found in classes.items()}
    for slide, found in features.items():
        if slide.entry.site:
            means[slide.person, slide.entry.site].append(
                found.mean(axis=0) - centres[slide.case.label]
            )
    sizes = Counter(site for _, site in means)
    examples = {key: found for key, found in means.items() if sizes[key[1]] > 1}
    if (site_count := len({site for _, site in examples})) > 1:
        truth, called = _cross_predict(examples)
        audit.site_from_features = (truth == called) @ balancing_weights(truth)
        audit.site_by_chance = 1 / site_count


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
    separate: Callable[[Values, Values], _Separation],
    limit: float = _CONFOUNDING,
    gap: ArrayLike = 0,
) -> None:
    values: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for case in cohort.cases:
        for row in (entry.row for entry in case.slides if entry.row in by_row):
            values[case.label][case.patient_id].append(by_row[row])
    # Pair by pair, since a third class that is everywhere would hide two that never meet.
    pairs = itertools.combinations([name for name in cohort.classes if name in values], 2)
    if not (found := {pair: separate(values[pair[0]], values[pair[1]]) for pair in pairs}):
        return

    def past(level: float, least_gap: ArrayLike = 0) -> str:
        return " and ".join(
            " from ".join(pair)
            for pair, (accuracy, beyond_luck) in found.items()
            if beyond_luck and accuracy >= level - 1e-9
            if not np.any(least_gap) or (_gap(values[pair[0]], values[pair[1]]) >= least_gap).any()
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


def _gap(first: Values, second: Values) -> NDArray[np.float64]:
    a, b = (np.median(np.concatenate([*own.values()]), axis=0) for own in (first, second))
    return np.asarray(np.abs(a - b))


def _by_category(first: Values, second: Values) -> _Separation:
    """Luck is no excuse here: a network can learn two sites from a patient of each."""
    a, b = (Counter(v for found in own.values() for v in set(found)) for own in (first, second))
    overlap = sum(min(a[value] / a.total(), b[value] / b.total()) for value in a)
    return _Separation(1 - overlap / 2, beyond_luck=True)


def _by_threshold(first: Values, second: Values) -> _Separation:
    a, b = ([statistics.median(found) for found in own.values()] for own in (first, second))
    with warnings.catch_warnings(action="ignore"):  # That it turns to the asymptotic p-value.
        test = stats.ks_2samp(a, b)
    return _Separation((1 + test.statistic) / 2, test.pvalue < _MAX_P_VALUE)


def _by_regression(first: Values, second: Values) -> _Separation:
    if min(len(first), len(second)) < 2:
        return _Separation(0.5, beyond_luck=False)
    sides = ("a", first), ("b", second)
    truth, called = _cross_predict({(p, side): v for side, own in sides for p, v in own.items()})
    table = [[np.sum((truth == row) & (called == column)) for column in "ab"] for row in "ab"]
    p_value = stats.fisher_exact(table, alternative="greater").pvalue
    return _Separation((truth == called) @ balancing_weights(truth), p_value < _MAX_P_VALUE)


def _cross_predict(
    examples: Mapping[tuple[str, str], Iterable[Floats]],
) -> tuple[NDArray[np.str_], NDArray[np.str_]]:
    """The true and the predicted kind of each pair of a patient and a kind, in folds by patient."""
    values = np.array([np.mean(list(found), axis=0) for found in examples.values()])
    truth = np.array([kind for _, kind in examples])
    fold_of = assign_folds(examples, _FOLDS, seed=0)
    folds, called = np.array([fold_of[patient] for patient, _ in examples]), np.full_like(truth, "")
    for held in (folds == fold for fold in np.unique(folds)):
        if len(set(truth[~held])) > 1:
            regression = LogisticRegression(class_weight="balanced", max_iter=1000)
            fitted = make_pipeline(StandardScaler(), regression).fit(values[~held], truth[~held])
            called[held] = fitted.predict(values[held])
    return truth, called
