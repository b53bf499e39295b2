import pytest

from villus.core.ages import ages_in_months
from villus.core.errors import InputError
from villus.core.tables import read_table


@pytest.fixture
def ages(tmp_path):
    def read(header, *rows):
        path = tmp_path / "ages.csv"
        path.write_text("\n".join([f"id,{header}", *(f"a,{row}" for row in rows)]))
        return ages_in_months(read_table(path, ["id"]))

    return read


@pytest.mark.parametrize(
    ("heading", "value"),
    [("age_months", 48), ("Age (days)", 1461), ("Age in years", 4), ("agemos", 48)],
)
def test_the_heading_names_the_unit(ages, heading, value):
    assert ages(heading, value, "NA", 0) == [pytest.approx(48), None, 0]


def test_a_table_with_no_age_has_none(ages):
    assert ages("stage,age", "3,", "4,NA") == [None, None]


def test_each_row_takes_its_finest_age(ages):
    assert ages("age,age_years,age_months", "3,3,40.5", "7,7,") == [40.5, 84]


@pytest.mark.parametrize(
    ("header", "row", "message"),
    [
        ("Age", "14", "column Age: the unit is not stated"),
        ("age_months", "-9", "row 2, column age_months: nobody is -9 months old"),
        ("age_years", "999", "nobody is 999 years old"),
        ("age_years,age_months", "3,4", "row 2, column age_years: it is not the age in"),
    ],
)
def test_an_unclear_age_is_refused(ages, header, row, message):
    with pytest.raises(InputError, match=message):
        ages(header, row)
