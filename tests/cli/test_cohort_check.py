import csv
import subprocess
import sys

import numpy as np
import pytest
import tifffile

from tests.support.commands import villus


@pytest.fixture
def write(tmp_path):
    """Writes a cohort, and for each row an image of its own with no scale."""

    def write_cohort(header, *rows):
        noise = np.random.default_rng(0)
        lines = [f"path,mpp,patient_id,label,{header}"]
        for number, row in enumerate(rows, start=2):
            pixels = noise.integers(0, 255, (32, 32, 3), np.uint8)
            tifffile.imwrite(tmp_path / f"{number}.tiff", pixels, photometric="rgb")
            lines.append(f"{number}.tiff,0.5,{row}")
        (tmp_path / "cohort.csv").write_text("\n".join(lines), encoding="utf-8")
        return tmp_path / "cohort.csv"

    return write_cohort


def patients(*layout):
    """Ten for each class and site."""
    return [f"p{at}-{n},{pair},{20 + n}.5" for at, pair in enumerate(layout) for n in range(10)]


def check(path):
    return villus("cohort", path, "--json").json()


def test_table_one_counts_patients_and_not_their_images(write):
    path = write(
        "site,sex,age_months,weight_kg,height_cm",
        *["a,EE,Lusaka,m,0,3.3464,49.8842"] * 3,
        "b,EE,Lusaka,,,,",
        "b,EE,Lusaka,f,10,,",
        "c,EE,Karachi,f,40,,",
        "d,Normal,,,,,",
        "e,Normal,,m,130,30,",
    )
    groups = {(one.get("label"), one.get("site")): one for one in check(path)["groups"]}
    assert list(groups) == [
        (None, None),
        ("EE", None),
        ("EE", "Karachi"),
        ("EE", "Lusaka"),
        ("Normal", ""),
    ]
    everyone, ee = groups[None, None], groups["EE", None]
    counts = "patient_count", "image_count", "male_count", "female_count", "unknown_sex_count"
    assert [everyone[name] for name in counts] == [5, 8, 2, 2, 1]
    assert ee["age_months"] == {"low": 5, "median": 10, "high": 25, "missing_count": 0}
    assert ee["haz"] == {"low": 0, "median": 0, "high": 0, "missing_count": 2}
    assert groups["Normal", ""]["waz"] == {"missing_count": 2}


def test_the_tables_own_scores_are_used_and_checked(write):
    rows = "a,EE,m,0,49.8842,-2", "b,EE,m,,,-4", "c,Normal,m,0,49.8842,", "d,Normal,m,,,"
    found = check(write("sex,age_days,height_cm,HAZ", *rows))
    assert [group["haz"]["median"] for group in found["groups"]] == [-2, -3, 0]
    assert "In row 2, haz is not WHO's score" in str(found["warnings"])


@pytest.mark.parametrize(
    ("header", "first", "second", "message"),
    [
        ("sex", "1", "1", "leaves out sex and the z-scores, because of row 2, column sex"),
        ("sex", "m", "f", "row 3, column sex: an earlier row gives this patient another sex"),
        ("weight", "9", "9", "leaves out the z-scores, because of column weight"),
        ("waz", "-1", "-99", "row 3, column waz: -99 is no z-score"),
        ("note", "", "", "no sites"),
        ("note", "", "", "No row gives the age"),
        ("note", "", "", "Class 'EE' has fewer than 10 patients (2)"),
        ("site", "Lusaka", "", "The site is missing in rows 3, 4, 5 and 6"),
        ("age_days", "9", "", "The age is missing in rows 3, 4, 5 and 6"),
        ("site", "Lusaka", "Lusaka", "There is one site"),
    ],
)
def test_what_weakens_a_cohort_is_a_warning(write, header, first, second, message):
    path = write(header, f"a,EE,{first}", f"a,EE,{second}", "b,EE,", "c,Normal,", "d,Normal,")
    assert message in villus("cohort", path).succeeded().err


def test_a_balanced_cohort_gets_no_warning(write):
    path = write("site,age_months", *patients("EE,A", "EE,B", "Normal,A", "Normal,B"))
    found = check(path)
    assert found["audit"]["confounded"] is False
    assert found["warnings"] == found["problems"] == []


def test_the_papers_layout_is_called_confounded(write, tmp_path):
    layout = "EE,Pakistan", "EE,Zambia", "Celiac,Virginia", "Normal,Virginia"
    run = villus("cohort", write("site,age_months", *patients(*layout)), "--out", tmp_path / "out")
    assert "confounded" in run.succeeded().err
    assert "This cohort is confounded" in (tmp_path / "out" / "table1.html").read_text("utf-8")


def test_coarse_slides_name_the_option_that_they_need(write):
    path = write("site,age_months", *patients("EE,A", "Normal,A"))
    path.write_text(path.read_text().replace("\n2.tiff,0.5", "\n2.tiff,2"))
    warnings = villus("cohort", path).succeeded().err
    assert "In row 2, the scale is too coarse" in warnings
    assert "--target-mpp 2," in warnings


def test_all_that_would_stop_training_is_named_at_once(write, tmp_path):
    path = write("site,age_months", *patients("EE,A"), "z,Normal,A,3")
    path.write_text(path.read_text().replace("\n2.tiff,0.5", "\n2.tiff,"))
    (tmp_path / "3.tiff").write_bytes(b"")
    (tmp_path / "5.tiff").write_bytes((tmp_path / "4.tiff").read_bytes())
    run = villus("cohort", path, "--out", tmp_path / "out")
    page = (tmp_path / "out" / "table1.html").read_text("utf-8")
    for problem in (
        "too few patients",
        "row 2, column path: the file records no scale",
        "row 3, column path: the file is empty",
        "rows 4 and 5, one image",
    ):
        assert problem in run.refusal()
        assert problem in page
    assert "11 (100.0)" in run.out


def test_names_stay_text_in_the_page_and_the_spreadsheet(write, tmp_path):
    path = write("site,haz", "a,=1+1,<b>,-1", "b,=1+1,<b>,-2", "c,Normal,@x,", "d,Normal,@x,")
    printed = villus("cohort", path, "--out", tmp_path / "out").succeeded().out
    assert "-1.50 (-1.75 to -1.25)" in printed
    with (tmp_path / "out" / "table1.csv").open(encoding="utf-8-sig") as file:
        table = {name: cells for name, *cells in csv.reader(file)}
    assert table["Class"] == ["All classes", "'=1+1", "Normal"]
    assert table["Site"] == ["All sites", "<b>", "'@x"]
    assert table["Height-for-age z, median (IQR)"][1].startswith("\N{MINUS SIGN}1.50")
    page = (tmp_path / "out" / "table1.html").read_text("utf-8")
    assert "&lt;b&gt;" in page
    assert "<b>" not in page


def test_many_sites_fit_the_console(write, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    rows = (f"p{number},{'AB'[number % 2]},site{number}" for number in range(9))
    printed = villus("cohort", write("site", *rows)).succeeded().out
    assert max(map(len, printed.splitlines())) <= 80
    assert all(printed.count(f"site{number}") == 1 for number in range(9))


def test_the_check_does_not_wait_for_torch(write):
    path = write("site,age_months", *patients("EE,A", "Normal,A"))
    script = (
        "import sys; from villus.cli.main import main;"
        "sys.exit(main(sys.argv[1:]) or 'torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, "cohort", path], check=True, capture_output=True)
