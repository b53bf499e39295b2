"""Reads sex, weight and height from a table, and refuses what could be read two ways."""

from collections.abc import Mapping
from typing import NamedTuple

from villus.core.errors import InputError
from villus.core.tables import Table, is_missing

_SEXES = {
    "male": "m male boy man masculine masculin masculino männlich ♂",
    "female": "f female girl woman w feminine féminin feminino femenino weiblich ♀",
    "": "u unk unknown other intersex",
}
_POSITIONS = {
    "lying": "l lying length recumbent supine",
    "standing": "h standing height",
    "": "unknown",
}
_OEDEMA = {"yes": "y yes true + ++ +++", "": "n no none false 0 unknown"}


class Quantity(NamedTuple):
    name: str
    """The spellings of its heading, before the unit."""
    units: Mapping[str, float]
    """The size of each unit in the first, by its spellings."""
    possible: tuple[float, float]
    """For a person of any age."""
    headings: str
    """To suggest."""


WEIGHT = Quantity(
    "(body)?weight|wt",
    {"kgs?|kilograms?": 1, "g|grams?": 0.001, "lbs?|pounds?": 0.45359237},
    (0.3, 400),
    "weight_kg, weight_g or weight_lb",
)
HEIGHT = Quantity(
    "height|ht|stature|heightlength|lengthheight",
    {"cm": 1, "m": 100, "in|inch(es)?": 2.54},
    (25, 250),
    "height_cm, height_m or height_in",
)
LENGTH = HEIGHT._replace(name="length", headings="length_cm, length_m or length_in")


def read_sexes(table: Table) -> list[str]:
    """`male`, `female` or empty, for each row."""
    headings = table.columns_like("sex") or table.columns_like("gender")
    return _words(table, headings, _SEXES, "male or female, since codes differ between studies")


def read_oedema(table: Table) -> list[bool]:
    headings = table.columns_like("(bilateral)?(pitting)?o?edema(yn|yesno)?")
    return [bool(word) for word in _words(table, headings, _OEDEMA, "yes or no")]


def read_heights(table: Table) -> tuple[list[float | None], list[str]]:
    """In centimetres, and for each whether it was taken `lying` or `standing`, if that is known."""
    heights, lengths = read_quantity(table, HEIGHT), read_quantity(table, LENGTH)
    headings = table.columns_like("(measure|(measurement)?position)(lh)?")
    stated = _words(table, headings, _POSITIONS, "lying or standing")
    # Alone, "height" is the usual heading for both. Beside a length, it means standing.
    of_height = "standing" if any(lengths) else ""
    positions = [
        of_height if height and length else position or (of_height if height else "lying")
        for height, length, position in zip(heights, lengths, stated, strict=True)
    ]
    return [height or length for height, length in zip(heights, lengths, strict=True)], positions


def unit_columns(table: Table, quantity: Quantity) -> dict[str, float]:
    """The headings of the quantity, each with the size of its unit."""
    return {
        heading: size
        for unit, size in quantity.units.items()
        for heading in table.columns_like(f"({quantity.name})(in)?({unit})")
    }


def read_quantity(table: Table, quantity: Quantity) -> list[float | None]:
    """In kilograms or centimetres. Where a row has it in two units, they must agree."""
    columns = unit_columns(table, quantity)
    if not columns:
        _refuse_unitless(table, quantity)
    found: list[float | None] = [None] * len(table.rows)
    least, most = quantity.possible
    for heading, size in columns.items():
        for place, written in enumerate(table.numbers(heading)):
            if written is None:
                continue
            value = written * size
            if not least <= value <= most:
                problem = (
                    f"nobody measures {written:g} in this unit. Correct it, leave a missing value "
                    f"blank, or name the column's true unit: {quantity.headings}"
                )
                raise table.refusal(table.rows[place], heading, problem)
            first = found[place] = found[place] or value
            if abs(value - first) > 0.05 * first:
                problem = "another column gives another value. Give the whole value in one column"
                raise table.refusal(table.rows[place], heading, problem)
    return found


def _refuse_unitless(table: Table, quantity: Quantity) -> None:
    for heading in table.columns_like(quantity.name):
        if not all(is_missing(table.text(row, heading)) for row in table.rows):
            problem = f"column {heading}: the unit is not stated. Rename it {quantity.headings}"
            raise InputError(problem, table.path)


def _words(table: Table, headings: list[str], spellings: Mapping[str, str], cure: str) -> list[str]:
    if not headings:
        return [""] * len(table.rows)
    meanings = {word: meaning for meaning, words in spellings.items() for word in words.split()}
    found = []
    for row in table.rows:
        text = table.text(row, headings[0])
        meaning = "" if is_missing(text) else meanings.get(text.casefold().removesuffix("."))
        if meaning is None:
            raise table.refusal(row, headings[0], f"{text[:40]!r} is not clear. Write {cure}")
        found.append(meaning)
    return found
