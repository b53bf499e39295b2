"""Reads ages in the unit that their column's heading names. A unit is never guessed."""

from typing import NamedTuple

from villus.core.errors import InputError
from villus.core.tables import Row, Table, is_missing

DAYS_PER_MONTH = 30.4375
"""WHO's month: a twelfth of 365.25 days."""

_OLDEST_MONTHS = 125 * 12
# The finest first.
_UNITS = (
    ("days", "d|days?", 1 / DAYS_PER_MONTH),
    ("weeks", "w|wks?|weeks?", 7 / DAYS_PER_MONTH),
    ("months", "m|mos?|mons?|mths?|months?", 1.0),
    ("years", "y|yrs?|years?", 12.0),
)


class AgeColumn(NamedTuple):
    heading: str
    unit: str
    months_per_unit: float
    values: list[float | None]


class Age(NamedTuple):
    months: float
    column: AgeColumn


def ages_in_months(table: Table) -> list[float | None]:
    """One age a row, or None where it is missing or the table has no age column."""
    return [age.months if age else None for age in read_ages(table)]


def age_headings(table: Table) -> list[str]:
    return [heading for _, spellings, _ in _UNITS for heading in _headings(table, spellings)]


def read_ages(table: Table) -> list[Age | None]:
    """Each row's age from the finest column that has it. Its other age columns must agree."""
    columns = [
        AgeColumn(heading, unit, months, table.numbers(heading))
        for unit, spellings, months in _UNITS
        for heading in _headings(table, spellings)
    ]
    if not any(value is not None for column in columns for value in column.values):
        _refuse_bare_age(table)
    return [_age(table, row, place, columns) for place, row in enumerate(table.rows)]


def _headings(table: Table, unit_spellings: str) -> list[str]:
    return table.columns_like(f"age(in)?({unit_spellings})")


def _refuse_bare_age(table: Table) -> None:
    for heading in table.columns_like("age"):
        if not all(is_missing(table.text(row, heading)) for row in table.rows):
            raise InputError(
                f"column {heading}: the unit is not stated. Rename it age_days, age_weeks, "
                "age_months or age_years, and fill it with plain numbers",
                table.path,
            )


def _age(table: Table, row: Row, place: int, columns: list[AgeColumn]) -> Age | None:
    finest = None
    for column in columns:
        if (value := column.values[place]) is None:
            continue
        age = Age(value * column.months_per_unit, column)
        if not 0 <= age.months <= _OLDEST_MONTHS:
            problem = f"nobody is {value:g} {column.unit} old. Correct it, or leave it blank"
            raise table.refusal(row, column.heading, problem)
        finest = finest or age
        # The coarser one may be rounded down, and calendar months are not WHO's.
        if abs(age.months - finest.months) > column.months_per_unit + 0.1:
            problem = (
                f"it is not the age in column {finest.column.heading}. "
                "Give the whole age in one column"
            )
            raise table.refusal(row, column.heading, problem)
    return finest
