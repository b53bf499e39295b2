"""The z-scores of a table's rows, and what about them should be checked."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from villus.core import measurements
from villus.core.ages import Age, read_ages
from villus.core.errors import InputError
from villus.core.tables import Table
from villus.core.who import OLDEST_MONTHS, PLAUSIBLE, Children, Values, z_scores

# One or two children can truly be extreme.
_FEWEST_TO_JUDGE_A_COLUMN = 3
_SUSPECT_MEDIAN = 3
_SUSPECTS = {
    "haz": "the height and the age",
    "waz": "the weight and the age",
    "whz": "the weight and the height",
}


class Growth(NamedTuple):
    scores: Mapping[str, Values]
    """`haz`, `waz` and `whz`, with a value or NaN for each row."""
    warnings: Sequence[str]


def score_growth(table: Table) -> Growth:
    ages = read_ages(table)
    heights, positions = measurements.read_heights(table)
    weights = measurements.read_quantity(table, measurements.WEIGHT)
    oedema = np.array(measurements.read_oedema(table))
    children = Children(
        sex=np.array(measurements.read_sexes(table)),
        age_months=np.array([age and age.months for age in ages], np.float64),
        # The weight of a child with oedema is partly water, so WHO does not score it.
        weight_kg=np.where(oedema, np.nan, np.array(weights, np.float64)),
        height_cm=np.array(heights, np.float64),
        position=np.array(positions),
    )
    scores = z_scores(children)
    scored = np.flatnonzero(np.isfinite(list(scores.values())).any(axis=0))
    scored_ages = [age for place in scored if (age := ages[place])]
    _refuse_whole_years(table, scored_ages)
    _refuse_wrong_units(table, scores)
    warnings = [*_whole_months(scored_ages), *_gaps(table, children), *_extremes(table, scores)]
    return Growth(scores, warnings)


def _in_whole_units(ages: Sequence[Age], unit: str) -> list[Age]:
    """The ages that seem rounded to the unit: its whole numbers, if most of its ages are."""
    in_unit = [age for age in ages if age.column.unit == unit]
    whole = [age for age in in_unit if age.months % age.column.months_per_unit == 0]
    return whole if 2 * len(whole) > len(in_unit) else []


def _refuse_whole_years(table: Table, ages: Sequence[Age]) -> None:
    if whole := _in_whole_units(ages, "years"):
        raise InputError(
            f"column {whole[0].column.heading}: the ages are whole years, and a child grows by "
            "more than 1 SD in a year. Give age_days or age_months",
            table.path,
        )


def _whole_months(ages: Sequence[Age]) -> Iterator[str]:
    if any(age.months < 24 for age in _in_whole_units(ages, "months")):
        yield (
            "The ages are whole months and were taken as exact. If they were rounded down, "
            "haz and waz are too high, in a baby by 1 or more. Give age_days or decimals."
        )


def _gaps(table: Table, children: Children) -> Iterator[str]:
    measured = ~np.isnan(children.height_cm) | ~np.isnan(children.weight_kg)
    unknown = (children.sex == "") | np.isnan(children.age_months)
    if len(places := np.flatnonzero(measured & unknown)):
        yield f"In {table.name_places(places)}, the sex or age is missing, so there are no scores."
    # Days typed as months look like this.
    if len(adults := np.flatnonzero(measured & (children.age_months > OLDEST_MONTHS))):
        yield f"In {table.name_places(adults)}, the age is over 19 years, where WHO has no scores."


def _refuse_wrong_units(table: Table, scores: Mapping[str, Values]) -> None:
    for name, (least, most) in PLAUSIBLE.items():
        known = scores[name][~np.isnan(scores[name])]
        if len(known) >= _FEWEST_TO_JUDGE_A_COLUMN and not least <= np.median(known) <= most:
            raise InputError(
                f"the median {name} would be {np.median(known):.1f}, which no group of children "
                f"has. Check that {_SUSPECTS[name]} are in the units that their headings name",
                table.path,
            )


def _extremes(table: Table, scores: Mapping[str, Values]) -> Iterator[str]:
    for name, (least, most) in PLAUSIBLE.items():
        values = scores[name]
        if len(flagged := np.flatnonzero((values < least) | (values > most))):
            yield (
                f"In {table.name_places(flagged)}, {name} is "
                f"outside {least} to {most}, which WHO flags as implausible. "
                f"Check {_SUSPECTS[name]}."
            )
        # Pounds read as kilograms put most schoolchildren here, below the flag.
        known = values[~np.isnan(values)]
        if len(known) and (median := np.median(known)) > _SUSPECT_MEDIAN:
            yield f"The median {name} is {median:.1f}. Check the units of {_SUSPECTS[name]}."
