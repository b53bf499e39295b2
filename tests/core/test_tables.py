import csv
import io
import zipfile
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from villus.core import sheets, tables
from villus.core.errors import InputError
from villus.core.tables import read_table

REQUIRED = ("patient_id", "value")
CLEAN = "patient_id,value\n007,0.5\nZoë,12\n"
EXPECTED = [("007", 0.5), ("Zoë", 12.0)]


def text_file(folder, text, encoding="utf-8"):
    path = folder / "table.csv"
    path.write_bytes(text.encode(encoding))
    return path


def workbook(folder, *rows, edit=lambda book: None):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    edit(book)
    book.save(folder / "table.xlsx")
    return folder / "table.xlsx"


def replace_in_sheet(path, old, new):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    assert old in members["xl/worksheets/sheet1.xml"]
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content.replace(old, new))


def contents(path):
    table = read_table(path, REQUIRED)
    ids = [table.text(row, "patient_id") for row in table.rows]
    return list(zip(ids, table.numbers("value"), strict=True))


def refusal(path):
    with pytest.raises(InputError) as raised:
        contents(path)
    assert raised.value.path == path
    return raised.value.problem


SAVED_FORMS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": '"patient_id";"value"\n007;0,5\nZoë;12',
    "separator line": "sep=;\npatient_id;value\n007;0,5\nZoë;12\n",
    "header spelling": CLEAN.replace("patient_id,value", " Patient-ID , VALUE"),
    "joined header": CLEAN.replace("patient_id", "PatientID"),
    "wrapped header": CLEAN.replace("patient_id", '"Patient\nID"'),
    "title": "“Value”; by site; 2024\nValue\n\n" + CLEAN,
    "empty rows and columns": ",,,\n,patient_id,,value\n,007,,0.5\n,,,\n,Zoë,,12\n\n",
    "non-breaking spaces": "patient\xa0id,value\n\xa0007\xa0,0.5\xa0\nZoë,12\n",
    "trailing separators": "patient_id,value\n007,0.5,\nZoë,12,\n",
    "repeated header": CLEAN.replace("Zoë", "patient_id,value\nZoë"),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("form", SAVED_FORMS)
def test_saved_form_reads_as_the_clean_file(tmp_path, form, encoding):
    assert contents(text_file(tmp_path, SAVED_FORMS[form], encoding)) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("word", ["é", "€", "ÉÈ", "Å", "±°²", "cœliaque"])
def test_short_table_keeps_its_accents(tmp_path, word, encoding):
    assert contents(text_file(tmp_path, f"patient_id,value\n{word},1", encoding)) == [(word, 1)]


def test_rows_are_numbered_as_a_spreadsheet_shows_them(tmp_path):
    text = 'sep=,\nTitle\n\npatient_id,value,Side Note\na,1,"two\nlines"\n\nb\n'
    table = read_table(text_file(tmp_path, text), REQUIRED)
    notes = [(row.number, table.text(row, "side_note")) for row in table.rows]
    assert notes == [(4, "two\nlines"), (6, "")]


@pytest.mark.parametrize(
    ("separator", "cells", "numbers"),
    [
        (",", ["1.234"], [1.234]),
        (";", ["1,234", "0,263"], [1.234, 0.263]),
        (";", ["1.234", "2.5"], [1.234, 2.5]),
        (";", ["1.234,5", "1 234", "1.234.567"], [1234.5, 1234, 1234567]),
        ("\t", ["1,234.5", "\N{MINUS SIGN}2", "5E-1", ".5"], [1234.5, -2, 0.5, 0.5]),
        (",", ["", "NA", "#N/A", "nan", "0"], [None, None, None, None, 0]),
    ],
)
def test_number_spellings(tmp_path, separator, cells, numbers):
    lines = [separator.join(pair) for pair in [REQUIRED, *(("a", cell) for cell in cells)]]
    assert [value for _, value in contents(text_file(tmp_path, "\n".join(lines)))] == numbers


REFUSED_TEXT = {
    'patient_id,value\na,"1,234"': "row 2, column value: 1,234 could be 1234 or a fraction",
    "patient_id;value\na;1.234": "row 2, column value: 1.234 could be 1234",
    "patient_id\tvalue\na\t0,5\nb\t1.234": "row 3, column value: 1.234 could be 1234",
    "patient_id,value\na,1e999": "row 2, column value: '1e999' is not a number",
    "patient_id,value\na,1_0": "row 2, column value: '1_0' is not a number",
    "patient_id,value\n#REF!,1": "row 2, column patient_id: the cell holds the error #REF!",
    "patient_id,value,Patient ID\na,1,b": "row 1, columns 1 and 3: both are named",
    "patient_id,value\na,1\nb,1,5": "row 3, column 3: the row has more cells",
    "patient_id,value,note\na,1,\nb,1,5,": "row 3, column 4: the row has more cells",
    'patient_id,value\na,1\n"b,2\nc,3': "row 3 opens a quote",
    'patient_id,value\n"a,1\n"b",2': "row 2 opens a quote",
    "patient_id;weight\na;1": "the header in row 1 has no column value",
    "a,1\nb,2": "no header row was found",
    "patient_id,value\n": "no rows below the header",
    "": "the table is empty",
}


@pytest.mark.parametrize("text", REFUSED_TEXT)
def test_unclear_text_is_refused_with_its_place(tmp_path, text):
    assert REFUSED_TEXT[text] in refusal(text_file(tmp_path, text))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "old .xls"),
        (b"PK\x03\x04cut short", "damaged"),
        (b"II*\x00\x08\x00", "not a CSV, TSV or XLSX"),
    ],
)
def test_other_kind_of_file_is_refused(tmp_path, content, cause):
    (tmp_path / "table").write_bytes(content)
    assert cause in refusal(tmp_path / "table")


def test_missing_table_is_refused(tmp_path):
    assert "cannot be read" in refusal(tmp_path / "absent.csv")


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (7, "General", "7"),
        (7, "000", "007"),
        (1234, "000", "1234"),
        (7, '"P"\\-00', "P-07"),
        (1002, "000-000", "001-002"),
        ("007", "@", "007"),
    ],
)
def test_workbook_id_reads_as_shown(tmp_path, value, number_format, shown):
    def set_format(book):
        book.active["A2"].number_format = number_format

    assert contents(workbook(tmp_path, REQUIRED, [value, 1.234], edit=set_format)) == [
        (shown, 1.234)
    ]


def test_table_on_a_later_sheet_is_found(tmp_path):
    def add_table(book):
        sheet = book.create_sheet("Data")
        for row in [["Title"], [], REQUIRED, *EXPECTED]:
            sheet.append(row)

    path = workbook(tmp_path, ["Notes"], edit=add_table)
    assert contents(path) == EXPECTED
    assert [row.number for row in read_table(path, REQUIRED).rows] == [4, 5]


def test_two_sheets_that_fit_are_refused(tmp_path):
    path = workbook(tmp_path, REQUIRED, *EXPECTED, edit=lambda b: b.copy_worksheet(b.active))
    assert "sheets 'Sheet' and 'Sheet Copy'" in refusal(path)


def test_hidden_sheet_is_left_out(tmp_path):
    def hide_a_copy(book):
        book.copy_worksheet(book.active).sheet_state = "hidden"

    assert contents(workbook(tmp_path, REQUIRED, *EXPECTED, edit=hide_a_copy)) == EXPECTED


@pytest.mark.parametrize(
    ("cell", "cause"),
    [("=1+1", "no saved value"), ("#DIV/0!", "#DIV/0!"), (date(2024, 1, 2), "into a date")],
)
def test_unusable_cell_is_refused_only_in_a_column_that_is_read(tmp_path, cell, cause):
    problem = refusal(workbook(tmp_path, REQUIRED, [cell, 1]))
    assert problem.startswith("row 2, column patient_id")
    assert cause in problem
    assert contents(workbook(tmp_path, [*REQUIRED, "note"], ["a", 1, cell])) == [("a", 1)]


@pytest.mark.parametrize(
    ("saved", "value"),
    [(b'<c r="B2"><f>C2</f><v>2</v>', 2), (b'<c r="B2" t="str"><f>C2</f><v></v>', None)],
)
def test_formula_gives_its_saved_value(tmp_path, saved, value):
    path = workbook(tmp_path, REQUIRED, ["a", 5])
    replace_in_sheet(path, b'<c r="B2" t="n"><v>5</v>', saved)
    assert contents(path) == [("a", value)]


def test_wrong_sheet_size_loses_no_rows(tmp_path):
    path = workbook(tmp_path, REQUIRED, *EXPECTED)
    replace_in_sheet(path, b"A1:B3", b"A1:B2")
    assert contents(path) == EXPECTED


def test_damage_inside_a_sheet_is_refused(tmp_path):
    path = workbook(tmp_path, REQUIRED, *EXPECTED)
    replace_in_sheet(path, b"</sheetData>", b"")
    assert "damaged" in refusal(path)


@pytest.mark.parametrize(
    ("module", "limit", "value", "message"),
    [
        (tables, "MAX_ROWS", 1, "at most 1 rows"),
        (sheets, "MAX_CELLS", 3, "at most 3 cells"),
        (sheets, "MAX_FILE_MB", 0, "have at most 0 MB"),
        (sheets, "MAX_UNPACKED_MB", 0, "unpack to at most 0 MB"),
    ],
)
def test_table_past_a_limit_is_refused(tmp_path, monkeypatch, module, limit, value, message):
    monkeypatch.setattr(module, limit, value)
    assert message in refusal(workbook(tmp_path, REQUIRED, *EXPECTED))


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(
    rows=st.lists(
        st.tuples(
            st.text('a07é,;\t" =<\n', min_size=1, max_size=8).map(str.strip).filter(bool),
            st.integers(-9999, 9999).map(lambda hundredths: hundredths / 100),
        ),
        min_size=1,
        max_size=5,
    ),
    separator=st.sampled_from(",;\t"),
    mark=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_what_is_written_is_read_back(tmp_path_factory, rows, separator, mark, encoding):
    stream = io.StringIO()
    written = [(name, str(value).replace(".", mark)) for name, value in rows]
    csv.writer(stream, delimiter=separator).writerows([REQUIRED, *written])
    path = text_file(tmp_path_factory.mktemp("table"), stream.getvalue(), encoding)
    assert contents(path) == rows
