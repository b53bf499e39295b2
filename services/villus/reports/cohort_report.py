"""Lays out Table 1 for the console, a spreadsheet and a browser."""

from collections.abc import Iterator, Sequence

from villus.reports.pages import render
from villus.reports.spreadsheet import to_csv
from villus.v1.cohort_pb2 import CohortCheck, PatientGroup, Quartiles

_GAP = "  "
# A spreadsheet takes text that starts with a hyphen for a formula.
_MINUS = "\N{MINUS SIGN}"
_MEASURES = (
    ("Age in months", "age_months", 1),
    ("Weight-for-age z", "waz", 2),
    ("Height-for-age z", "haz", 2),
    ("Weight-for-height z", "whz", 2),
)


def table_one_csv(check: CohortCheck) -> bytes:
    return to_csv(_rows(check))


def cohort_report(check: CohortCheck) -> bytes:
    rows = _rows(check)
    return render("cohort.html", check=check, head=rows[:2], body=rows[2:])


def table_one_text(check: CohortCheck, width: int) -> str:
    """Columns that do not fit into `width` go on below."""
    names, *columns = (
        [cell.ljust(max(map(len, column))) for cell in column]
        for column in zip(*_rows(check), strict=True)
    )
    blocks: list[list[list[str]]] = []
    for column in columns:
        if not blocks or len(_GAP.join(one[0] for one in (*blocks[-1], column))) > width:
            blocks.append([names])
        blocks[-1].append(column)
    text = "\n\n".join(
        "\n".join(_GAP.join(row).rstrip() for row in zip(*block, strict=True)) for block in blocks
    )
    return text.replace(_MINUS, "-")  # Not every console has it.


def _rows(check: CohortCheck) -> list[Sequence[str]]:
    """The first two name each column's class and site."""
    columns = [list(_cells(group, check.groups[0])) for group in check.groups]
    return [(cells[0][0], *(text for _, text in cells)) for cells in zip(*columns, strict=True)]


def _cells(group: PatientGroup, everyone: PatientGroup) -> Iterator[tuple[str, str]]:
    yield "Class", group.label if group.HasField("label") else "All classes"
    yield "Site", (group.site or "No site given") if group.HasField("site") else "All sites"
    yield "Patients, n (%)", _share(group.patient_count, everyone.patient_count)
    yield "Images, n (%)", _share(group.image_count, everyone.image_count)
    yield "Male, n (%)", _share(group.male_count, group.patient_count)
    yield "Female, n (%)", _share(group.female_count, group.patient_count)
    yield "Sex missing, n", str(group.unknown_sex_count)
    for name, field, decimals in _MEASURES:
        quartiles = getattr(group, field)
        yield f"{name}, median (IQR)", _median(quartiles, decimals)
        yield f"{name} missing, n", str(quartiles.missing_count)


def _share(count: int, total: int) -> str:
    return f"{count} ({100 * count / total:.1f})"


def _median(quartiles: Quartiles, decimals: int) -> str:
    if not quartiles.HasField("median"):
        return "NA"
    median, low, high = (
        f"{value:z.{decimals}f}".replace("-", _MINUS)
        for value in (quartiles.median, quartiles.low, quartiles.high)
    )
    return f"{median} ({low} to {high})"
