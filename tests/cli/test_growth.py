import csv
import io
import os
import subprocess
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from tests.support.commands import VILLUS, villus
from villus.reports.spreadsheet import csv_text

HEADER = "sex,age_months,weight_kg,height_cm"
GIRL = "female,30.5,12.5,90"
SCORES = "haz", "waz", "whz"


@pytest.fixture
def growth(tmp_path):
    def run(*lines):
        path = tmp_path / "children.csv"
        path.write_text("\n".join(lines), encoding="utf-8")
        return villus("growth", path)

    return run


def rows(run):
    return list(csv.DictReader(io.StringIO(run.succeeded().out)))


def scores(run):
    return [[row[name] for name in SCORES] for row in rows(run)]


def test_scores_agree_with_whos_own_programs(data):
    children = rows(villus("growth", data / "growth" / "children.csv"))
    assert len(children) > 1000
    for name in SCORES:
        ours, whos = (
            [float(child[column] or "nan") for child in children]
            for column in (name, f"expected_{name}")
        )
        assert ours == pytest.approx(whos, abs=0.005, nan_ok=True)


@pytest.mark.parametrize(
    "lines",
    [
        ("Gender,Age (days),Weight (g),Height (m)", "Girl,928,12500,0.9"),
        ("SEX;Age in years;Weight, lb;Height (in)", "F;2,5417;27,56;35,43"),
        ("sex,age_months,weight_kg,length_cm", "f,30.5,12.5,90.7"),
        ("sex,age_months,weight_kg,length_cm,height_cm", "f,30.5,12.5,91,90"),
        (f"{HEADER},measure", "f,30.5,12.5,90.7,L"),
        (f"{HEADER},haz,oedema", f"{GIRL},NA,no"),
    ],
)
def test_the_same_child_written_another_way_scores_the_same(growth, lines):
    expected = scores(growth(HEADER, GIRL))
    assert all(expected[0])
    assert scores(growth(*lines)) == expected


def test_a_missing_value_blanks_only_the_scores_that_need_it(growth):
    lines = "f,30.5,,90,", "f,30.5,12.5,NA,", "f,,12.5,90,", "unknown,30.5,12.5,90,", f"{GIRL},y"
    found = rows(growth(f"{HEADER},edema", *lines))
    filled = [[name for name in SCORES if row[name]] for row in found]
    assert filled == [["haz"], ["waz"], [], [], ["haz"]]


def test_the_users_cells_are_kept_and_none_would_run(growth):
    header = "Patient ID;=note;change;sex;age_months;weight_kg;height_cm"
    (row,) = rows(growth(header, "007;-1+1;-0.5;F;30,5;12,5;-"))
    assert list(row) == ["Patient ID", "'=note", *header.split(";")[2:], *SCORES]
    assert list(row.values())[:7] == ["007", "'-1+1", "-0.5", "F", "30.5", "12.5", "-"]


@settings(max_examples=200)
@given(st.text("=+-@ \t1.eA(", max_size=6))
def test_a_cell_that_starts_like_a_formula_is_marked_or_holds_no_operation(text):
    ((cell,),) = csv.reader(io.StringIO(csv_text([[text]])))
    assert cell.removeprefix("'") == text
    assert not cell.lstrip().startswith(("=", "+", "@"))
    assert not (cell.lstrip().startswith("-") and set(cell) & set("=@A( "))


def test_a_workbooks_dates_are_copied(tmp_path):
    book = Workbook()
    book.active.append(["visit", *HEADER.split(",")])
    book.active.append([date(2020, 1, 2), "m", 0, 3.3464, 49.8842])
    book.save(tmp_path / "children.xlsx")
    (row,) = rows(villus("growth", tmp_path / "children.xlsx"))
    assert (row["visit"], row["haz"], row["waz"]) == ("2020-01-02", "0.0", "0.0")


def test_the_output_is_utf8_whatever_the_console(tmp_path):
    path = tmp_path / "children.csv"
    path.write_text(f"site,{HEADER}\nŁódź,{GIRL}", encoding="utf-8")
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert "Łódź".encode() in subprocess.check_output([VILLUS, "growth", path], env=environment)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ((HEADER, GIRL, "1,30.5,12.5,90"), "row 3, column sex: '1' is not clear"),
        ((HEADER, "G,30.5,12.5,90"), "row 2, column sex"),
        ((HEADER, "f,30.5,12.5,0.9"), "row 2, column height_cm: nobody measures 0.9"),
        ((HEADER, "f,30.5,12500,90"), "row 2, column weight_kg: nobody measures 12500"),
        ((HEADER, "f,30.5,0,90"), "row 2, column weight_kg"),
        ((HEADER, *["f,30.5,27.5,90"] * 3), "the weight and the age are in the units"),
        ((HEADER, *["f,30.5,12.5,35.4"] * 3), "the height and the age are in the units"),
        ((HEADER, *["f,2.5,12.5,90"] * 3), "the height and the age are in the units"),
        (("sex,age,weight_kg,height_cm", GIRL), "column age: the unit is not stated"),
        (("sex,age_months,weight,height_cm", GIRL), "column weight: the unit is not stated"),
        (("sex,age_years,height_cm", "f,2,90", "m,3,99", "m,0.5,67"), "whole years"),
        (("sex,age_days,weight_lb,weight_kg", "f,9,8,8"), "another column gives another value"),
        (("sex,weight_kg", "f,12"), "no column age_days or age_months"),
        (("age_days,weight_kg", "9,4"), "the header in row 1 has no column sex or gender"),
        (("sex,age_days", "f,12"), "no column weight_kg or height_cm"),
        ((f"{HEADER},HAZ", f"{GIRL},-1"), "column HAZ already has values"),
        ((f"{HEADER},position", f"{GIRL},2"), "row 2, column position"),
    ],
)
def test_what_would_give_a_wrong_score_is_refused(growth, lines, message):
    run = growth(*lines)
    assert message in run.refusal()
    assert "children.csv" in run.err
    assert not run.out


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ((HEADER, GIRL, GIRL, "f,30.5,27.5,90"), "In row 4, waz is outside -6 to 5"),
        ((HEADER, *["m,96.5,50,127"] * 3), "The median waz is 4."),
        ((HEADER, GIRL, ",3.5,6,60", "f,,6,60"), "In rows 3 and 4, the sex or age is missing"),
        ((HEADER, "f,3,5.8,60"), "whole months"),
        ((HEADER, GIRL, "f,928,12.5,90"), "In row 3, the age is over 19 years"),
        (("sex,age_months,weight_kg", "f,30.5,12.5"), "no column height_cm"),
    ],
)
def test_what_is_doubtful_is_scored_with_a_warning(growth, lines, message):
    run = growth(*lines)
    assert message in run.err
    assert rows(run)[0]["waz"]


def test_an_ordinary_table_gets_no_warning(growth):
    assert not growth(HEADER, GIRL).succeeded().err
