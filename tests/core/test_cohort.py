from pathlib import Path

import pytest

from villus.core.cohort import Case, SlideEntry, read_cases, read_cohort
from villus.core.errors import InputError

HEADER = "path,patient_id,label"


@pytest.fixture
def table(tmp_path):
    """Writes a table beside the files a to e and images/f."""
    (tmp_path / "images").mkdir()
    for name in [*"abcde", "images/f"]:
        (tmp_path / name).touch()

    def write(*lines):
        path = tmp_path / "cohort.csv"
        path.write_text("\n".join(lines), encoding="utf-8")
        return path

    return write


def refusal(read, path):
    with pytest.raises(InputError) as raised:
        read(path)
    assert raised.value.path == path
    return raised.value.problem


def test_rows_are_grouped_into_cases(table, tmp_path):
    path = table(
        f"{HEADER},case_id,site,mpp",
        "a,007,normal,=1+1,Lusaka,0.263",
        "b,007,Celiac,<b>,lusaka,NA",
        "c,007,normal,=1+1,,",
    )
    first = (SlideEntry(tmp_path / "a", 0.263, 2, "Lusaka"), SlideEntry(tmp_path / "c", None, 4))
    second = (SlideEntry(tmp_path / "b", None, 3, "Lusaka"),)
    cases = (Case("=1+1", first, "007", "normal"), Case("<b>", second, "007", "Celiac"))
    cohort = read_cohort(path)
    assert (cohort.path, cohort.cases, cohort.classes) == (path, cases, ("Celiac", "normal"))


@pytest.mark.parametrize("header", [HEADER, f"{HEADER},case_id"])
def test_without_case_ids_the_patient_is_the_case(table, header):
    cases = read_cohort(table(header, "a,007,x", "b,7,y", "c,007,x")).cases
    assert [(case.case_id, len(case.slides)) for case in cases] == [("007", 2), ("7", 1)]


def test_class_takes_its_commonest_spelling_then_its_first(table):
    cohort = read_cohort(
        table(HEADER, "a,1,Celiac", "b,2,celiac ", "c,3,celiac", "d,4,EE", "e,5,ee")
    )
    assert cohort.classes == ("celiac", "EE")
    assert [case.label for case in cohort.cases] == ["celiac"] * 3 + ["EE"] * 2


def test_none_and_zero_are_class_names(table):
    assert read_cohort(table(HEADER, "a,1,None", "b,2,0")).classes == ("0", "None")


@pytest.mark.parametrize(
    "written", [r"images\f", r'"""images\f"""', r"C:\Study\images\f", r"\\server\share\images\f"]
)
def test_windows_path_finds_the_file(table, tmp_path, written):
    cases = read_cohort(table(HEADER, f"{written},1,x", "a,2,y")).cases
    assert cases[0].slides[0].path == tmp_path / "images/f"


def test_accent_in_two_characters_finds_the_file(table, tmp_path):
    (tmp_path / "é").touch()
    cases = read_cohort(table(HEADER, "e\u0301,1,x", "a,2,y")).cases
    assert cases[0].slides[0].path.samefile(tmp_path / "é")


def test_windows_path_with_two_readings_is_refused(table, tmp_path):
    (tmp_path / "f").touch()
    problem = refusal(read_cohort, table(HEADER, r"C:\images\f,1,x", "a,2,y"))
    assert problem.startswith("row 2, column path: this Windows path could mean 2 files")


def test_link_to_a_listed_image_is_refused(table, tmp_path):
    (tmp_path / "link").symlink_to("a")
    problem = refusal(read_cohort, table(HEADER, "a,1,x", "link,2,y"))
    assert problem.startswith("rows 2 and 3, column path: one image")


REFUSED_ROWS = {
    "blank label": ("b,P2,", "row 3, column label: the value is missing"),
    "NA label": ("b,P2,N/A", "row 3, column label: the value is missing"),
    "NA patient": ("b,NA,y", "row 3, column patient_id: the value is missing"),
    "blank path": (",P2,y", "row 3, column path: the value is missing"),
    "two paths in a cell": ('"b\nc",P2,y', "row 3, column path: the cell has several lines"),
    "missing files": ("g,P2,y\nh,P3,y", "rows 3 and 4, column path: the file is not there"),
    "overlong name": ("g" * 300 + ",P2,y", "row 3, column path: the file is not there"),
    "unmatched Windows path": (r"C:\g,P2,y", "no Windows drives"),
    "collapsing Windows paths": ("C:\\1\\b,P2,y\nC:\\2\\b,P2,y", "rows 3 and 4, column path"),
    "two labels": ("b,P1,y", "rows 2 and 3, column label: one case has different labels"),
    "image under two patients": ("./a,P2,y", "listed under different patients"),
    "image twice": ("a,P1,x", "rows 2 and 3, column path: one image is listed more than once"),
    "ids in two cases": ("b,p1,y", "rows 2 and 3, column patient_id: the ids differ only"),
    "ids in two spacings": ("b,P 1,y", "rows 2 and 3, column patient_id: the ids differ only"),
    "id became a date": ("b,01-Feb,y", "row 3, column patient_id: a spreadsheet seems"),
    "id was rounded": ("b,1.23457E+15,y", "row 3, column patient_id: a spreadsheet seems"),
    "one class": ("b,P2,X", "every row has the label 'x'"),
    "impossible scale": ("b,P2,y,1000", "row 3, column mpp: the scale is 1000"),
    "zero scale": ("b,P2,y,0", "row 3, column mpp: the scale is 0"),
}


@pytest.mark.parametrize("fault", REFUSED_ROWS)
def test_faulty_row_is_refused_by_number(table, fault):
    row, message = REFUSED_ROWS[fault]
    assert message in refusal(read_cohort, table(f"{HEADER},mpp", "a,P1,x", row))


@pytest.mark.parametrize("read", [read_cohort, read_cases])
@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("b,2,y,C1", "rows 2 and 3, column patient_id: one case has different patients"),
        ("b,2,y,", "row 3, column case_id: the value is missing"),
    ],
)
def test_unclear_case_is_refused(table, read, row, message):
    assert message in refusal(read, table(f"{HEADER},case_id", "a,1,x,C1", row))


def test_long_list_of_rows_is_cut_short(table):
    path = table(HEADER, "a,P,x", *(f"absent{n},{n},y" for n in range(15)))
    assert "11, 12 and 5 more, column path" in refusal(read_cohort, path)


def test_cases_keep_missing_files_and_ignore_labels(table, tmp_path):
    path = table("path,case_id,label,mpp", "absent,C1,#REF!,0.5", r"C:\absent,C2,x,")
    assert read_cases(path) == (
        Case("C1", (SlideEntry(tmp_path / "absent", 0.5, 2),)),
        Case("C2", (SlideEntry(Path(r"C:\absent"), None, 3),)),
    )


def test_cases_grouped_by_patient_have_no_case_id(table):
    cases = read_cases(table("path,patient_id", "a,1", "b,2", "c,1"))
    assert [(case.case_id, len(case.slides)) for case in cases] == [("", 2), ("", 1)]


def test_cases_with_ids_may_leave_the_patient_blank(table):
    cases = read_cases(table("path,case_id,patient_id", "a,C1,", "b,C1,P1", "c,C2,"))
    assert [case.patient_id for case in cases] == ["P1", ""]


def test_cases_need_an_id_column(table):
    assert "case_id or patient_id" in refusal(read_cases, table("path", "a"))
