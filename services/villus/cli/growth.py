"""`villus growth`"""

import io
import math
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence

from villus.cli.console import warn
from villus.core.ages import age_headings
from villus.core.errors import InputError
from villus.core.growth import Growth, score_growth
from villus.core.measurements import HEIGHT, LENGTH, WEIGHT, unit_columns
from villus.core.tables import Table, is_missing, read_table
from villus.core.who import PLAUSIBLE
from villus.reports.spreadsheet import csv_text

_USUAL_COLUMNS = "patient_id", "age_days", "age_months", "weight_kg", "height_cm"
_SCORES = "|".join(PLAUSIBLE)


def run(arguments: Namespace) -> None:
    table = read_table(arguments.table, ["sex or gender"], _USUAL_COLUMNS)
    _refuse_earlier_scores(table)
    growth = score_growth(table)
    ages, weights = age_headings(table), unit_columns(table, WEIGHT)
    heights = unit_columns(table, HEIGHT) | unit_columns(table, LENGTH)
    if not ages or not (weights or heights):
        absent_columns = "weight_kg or height_cm" if ages else "age_days or age_months"
        raise InputError(f"there is no column {absent_columns}. Add or rename one", table.path)
    text = csv_text(_scored_rows(table, growth, [*ages, *weights, *heights]))
    if not (weights and heights):
        absent = WEIGHT if heights else HEIGHT
        warn(f"The table has no column {absent.headings}, so some scores are blank.")
    for warning in growth.warnings:
        warn(warning)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # This is a file, so the console's code page and line ends must not alter it.
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    print(text, end="")


def _refuse_earlier_scores(table: Table) -> None:
    for heading in table.columns_like(_SCORES):
        if not all(map(is_missing, table.as_written(heading))):
            raise InputError(
                f"column {heading} already has values. Rename it to keep them beside the new "
                "ones, or delete it",
                table.path,
            )


def _scored_rows(
    table: Table, growth: Growth, measured: Sequence[str]
) -> Iterator[Sequence[str | float | None]]:
    replaced = table.columns_like(_SCORES)
    kept = [heading for heading in table.headings if heading not in replaced]
    columns = (_plain(table, one) if one in measured else table.as_written(one) for one in kept)
    scores = (
        [None if math.isnan(z) else z for z in values.tolist()] for values in growth.scores.values()
    )
    yield [*kept, *growth.scores]
    yield from zip(*columns, *scores, strict=True)


def _plain(table: Table, heading: str) -> list[str]:
    """With a decimal point and no thousands marks, as any program that reads CSV expects."""
    return [
        text if number is None or _is_same(text, number) else f"{number:.15g}"
        for text, number in zip(table.as_written(heading), table.numbers(heading), strict=True)
    ]


def _is_same(text: str, number: float) -> bool:
    return text.replace(".", "", 1).isdecimal() and float(text) == number
