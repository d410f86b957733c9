import io

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import xlwt

from core.data import limits
from core.data.formats import delimited
from core.data.options import Correction, ReadOptions
from core.data.reader import read_table
from core.errors import RiskSwarmError


def read_column(cells, separator=";", **options):
    lines = [f"x{separator}y", *(f"{cell}{separator}{n % 2}" for n, cell in enumerate(cells))]
    return read_table("\n".join(lines).encode(), options=ReadOptions(**options))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,5", "1.234,5", "1,234"], [1.5, 1234.5, 1.234]),
        (["1,234", "12,345.6", "7"], [1234, 12345.6, 7]),
        (["950", "1,020", "870", "640"], [950, 1020, 870, 640]),
        (["45%", "7.5 %", "60"], [45, 7.5, 60]),
        (["<0.01", "0.4", "> 90"], [0.01, 0.4, 90]),
        (["−1.6", "(2.5)", "3.5-", "+4"], [-1.6, -2.5, -3.5, 4]),
        (["５１．２６", "－４", "7", "１，２３４．５"], [51.26, -4, 7, 1234.5]),
        (["72 kg", "80kg", "NA", "65"], [72, 80, np.nan, 65]),
        ([*range(20, 40), 999, -99], [*range(20, 40), np.nan, np.nan]),
    ],
)
def test_formatted_numbers_are_parsed(cells, expected):
    np.testing.assert_array_equal(read_column(cells).to_frame()["x"], expected)


@pytest.mark.parametrize(
    ("cells", "categories"),
    [
        (["Yes", "yes", "Y", "Yes", "no", "N", "no", "NA"], ("no", "Yes")),
        (["None", "Mild", "None", "?"], ("Mild", "None")),
        (["EU", "NA", "AS", ""], ("AS", "EU", "NA")),
        (["mild", "mild", "mild.", "ｍｉｌｄ", "severe"], ("mild", "severe")),
        (["pos", "pos", "Pos.", "neg."], ("neg.", "pos")),
        (["0", "1", "１", "0"], ("0", "1")),
        (["10³", "103", "low"], ("10³", "103", "low")),
        (["AA", "Aa", "aa"], ("AA", "Aa", "aa")),
        (["<50", ">=50", "<50"], ("<50", ">=50")),
        (["+", "-", "++"], ("+", "++", "-")),
    ],
)
def test_spelling_variants_merge_and_distinct_categories_remain(cells, categories):
    assert read_column(cells).get_column("x").categories == categories


@pytest.mark.parametrize(
    "day",
    [
        "2024-01-31",
        "31/01/2024",
        "1/31/24",
        "31.1.2024 10:30",
        "31-Jan-24",
        "January 31, 2024",
        "31JAN2024",
        "20240131",
    ],
)
def test_common_date_formats_are_parsed(day):
    assert read_column([day] * 3).parse_dates("x")[0] == np.datetime64("2024-01-31")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Mar-21", "2021-03-01"),
        ("Sept 09", "2009-09-01"),
        ("Mar-98", "1998-03-01"),
        ("13/02/55", "1955-02-13"),
        ("13FEB62", "1962-02-13"),
        ("13/02/2055", "2055-02-13"),
    ],
)
def test_two_digit_year_is_never_in_the_future(text, expected):
    assert read_column([text] * 3).parse_dates("x")[0] == np.datetime64(expected)


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (range(44_197, 45_000, 17), "date"),
        (range(40_001, 40_060), "number"),
        (range(33_000, 45_000, 500), "number"),
        (range(9_003, 45_000, 701), "number"),
    ],
)
def test_recent_serial_dates_are_recognized_without_a_name(cells, kind):
    assert read_column(cells).columns[0].kind == kind


def test_ambiguous_format_is_reported_and_correction_is_applied():
    cells = ["1,234", "2,500", "3,125"]
    assert [note.kind for note in read_column(cells).findings] == ["ambiguous"]
    corrected = read_column(cells, corrections={"x": Correction(decimal=",")})
    assert (corrected.findings, corrected.values[0, 0]) == ((), 1.234)
    with pytest.raises(RiskSwarmError, match="day or the month"):
        read_column(["01/02/2024", "03/04/2024"]).parse_dates("x")


@pytest.mark.parametrize(
    "text",
    [
        "a  b   c\n 1 20\t3.5\n 4 50 6.5\n",
        "sep=;\na;b;c\n1;20;3,5\n4;50;6,5\n",
        "Export,,\n,,\na,b,c\n-,-,-\n1,20,3.5\na,b,c\n4,50,6.5\n\nSource: the clinic,,\n",
        ",a,b,,c\n,1,20,,3.5\n,4,50,,6.5\n,Total,70,,10\n",
    ],
)
def test_titles_units_and_footers_are_skipped(text):
    frame = read_table(text.encode()).to_frame()
    assert frame.to_dict("list") == {"a": [1, 4], "b": [20, 50], "c": [3.5, 6.5]}


def test_row_named_max_and_multiline_cell_are_data():
    table = read_table(b'name,note,age\nBo,"well, eats, walks, talks\nhome",50\nMax,,60\n')
    assert table.to_frame()["age"].tolist() == [50, 60]


def test_years_can_be_column_names():
    assert read_table(b"id,2019,2020\n1,5.5,6\n2,4.5,3\n3,1,2").names == ("id", "2019", "2020")


def test_blank_and_repeated_names_are_deduplicated():
    assert read_table(b",a,a,a_2\n1,2,3,4\n5,6,7,8").names == ("column_1", "a", "a_3", "a_2")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"a,b\n", "no rows"),
        (b'a,b,c\n1,2,3\n4,5,"x\n7,8,9\n1,2,3\n', "Line 3 opens a quotation"),
        (b"%PDF-1.7", "PDF"),
        (b'<table border="1"><tr><td>1</td></tr></table>', "web page"),
        (b"PK\x03\x04 cut short", "damaged"),
        (b"a,b,c\n1,2,3\n4,5,5,6\n7,8,9\n", "Line 3 has 4 cells"),
        (b'a,b,c\n1,2,3\n4,"x,6\n7,8,9\n1,2,3\n', "Line 3 opens a quotation"),
    ],
)
def test_invalid_file_error_states_the_cause(data, cause):
    with pytest.raises(RiskSwarmError, match=cause):
        read_table(data)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_UNPACKED_BYTES", "MAX_ROWS", "MAX_COLUMNS"])
def test_file_exceeding_a_limit_is_rejected(limit, monkeypatch):
    file = io.BytesIO()
    pd.DataFrame(np.arange(16).reshape(4, 4), columns=list("abcd")).to_excel(file)
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(RiskSwarmError, match="limit"):
        read_table(file.getvalue())


@pytest.mark.parametrize(
    ("header", "ending"), [(b"aa,bb,cc,dd", b"\n"), (b"a,b,c,d", b"\n"), (b"a,b,c,d", b",\r\n")]
)
def test_cell_limit_counts_only_data_cells_and_precedes_parsing(header, ending, monkeypatch):
    row = b"1,2,3,4" + ending
    data = header + ending + row * 1000
    for module in (limits, delimited):
        monkeypatch.setattr(module, "MAX_CELLS", 4000)
    assert read_table(data).values.size == 4000
    monkeypatch.delattr(delimited, "build_cell_matrix")
    with pytest.raises(RiskSwarmError, match="more than 4,000 cells"):
        read_table(data + row)


def test_largest_sheet_is_the_default():
    workbook, file = xlwt.Workbook(), io.BytesIO()
    for name, rows in [("Small", [["n"], [1]]), ("Data", [["a", "b"], [1.025, 5], [2.125, 7]])]:
        sheet = workbook.add_sheet(name)
        for (row, column), cell in np.ndenumerate(np.array(rows, dtype=object)):
            sheet.write(row, column, cell)
    workbook.save(file)
    assert read_table(file.getvalue()).values.tolist() == [[1.025, 5], [2.125, 7]]
    assert read_table(file.getvalue(), options=ReadOptions(sheet="Small")).names == ("n",)


def test_spss_labels_and_missing_codes_are_used(tmp_path):
    pyreadstat.write_sav(
        pd.DataFrame({"s": [1, 2, 3, 9], "w": [60, 88, 70, 75]}),
        tmp_path / "a.sav",
        column_labels=["Smoking", "Waist"],
        variable_value_labels={"s": {1: "never", 2: "past", 3: "now", 9: "refused"}},
        missing_ranges={"s": [9], "w": [88]},
    )
    table = read_table(tmp_path / "a.sav")
    assert table.get_column("s").title == "Smoking"
    assert table.get_column("s").value_labels == {"1": "never", "2": "past", "3": "now"}
    np.testing.assert_array_equal(table.values.T, [[0, 1, 2, np.nan], [60, np.nan, 70, 75]])


@pytest.mark.parametrize("name", ["≥65", "µ−±", "é", "°C½", "a≤≥−×", "Größe", "β²"])
def test_valid_utf_8_is_not_decoded_as_cp1252(name):
    assert read_table(f"{name},b\n−1,≥2\n".encode()).names == (name, "b")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_non_ascii_text_late_in_a_large_file_is_decoded(encoding):
    text = "MZ,grade\n" + "1000.5,low\n" * 25_000 + "2,élevé\n"
    table = read_table(text.encode(encoding))
    assert (table.names, table.columns[1].categories) == (("MZ", "grade"), ("low", "élevé"))


@pytest.mark.parametrize("name", ["kg/m²", "×10³/µL", "DÉCÈS", "Größe", "Nº"])
def test_assumed_code_page_is_reported_beside_its_text(name):
    data = f"{name},b\n1,2\n3,4".encode("cp1252")
    [finding] = read_table(data).findings
    assert f"(cp1252), which gives “{name}”" in finding.message
    assert not read_table(data, options=ReadOptions(encoding="cp1252")).findings


def test_other_code_page_is_asked_for():
    data = ("возраст,пол\n" + "50,женский\n60,мужской\n" * 20).encode("cp1251")
    with pytest.raises(RiskSwarmError, match="Name its encoding"):
        read_table(data)


def test_explicit_encoding_is_used():
    data = "пол,возраст\nм,50\nж,60".encode("cp1251")
    assert read_table(data, options=ReadOptions(encoding="cp1251")).names == ("пол", "возраст")


@pytest.mark.parametrize("separator", "/.-")
@pytest.mark.parametrize(
    ("order", "expected"), [("day-first", "2024-02-01"), ("month-first", "2024-01-02")]
)
def test_explicit_date_order_applies_to_every_separator(separator, order, expected):
    cells = [day.replace("/", separator) for day in ("01/02/2024", "03/04/2024")]
    table = read_column(cells, corrections={"x": Correction(date_order=order)})
    assert table.parse_dates("x")[0] == np.datetime64(expected)
