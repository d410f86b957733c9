"""Workbooks are read as the spreadsheet shows them."""

import io
import tracemalloc
import zipfile
from datetime import date, timedelta

import numpy as np
import openpyxl
import pytest
import xlwt
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from core.data.options import ReadOptions
from core.data.reader import read_table
from core.errors import RiskSwarmError

HEADER = ["patient", "lvef", "delay", "seen"]
ODS_CONTENT = """<office:document-content
 xmlns:office="urn:oasis:names:tc:opendocument:xmlns:office:1.0"
 xmlns:table="urn:oasis:names:tc:opendocument:xmlns:table:1.0"
 xmlns:text="urn:oasis:names:tc:opendocument:xmlns:text:1.0">
<table:table table:name="Data"><table:table-row>{header}</table:table-row>
<table:table-row>
 <table:table-cell office:value-type="float" office:value="7" table:number-rows-spanned="2"/>
 {first}<table:table-cell table:number-columns-repeated="16380"/>
</table:table-row>
<table:table-row table:visibility="filter"><table:covered-table-cell/>{second}</table:table-row>
<table:table-row table:number-rows-repeated="1048573"><table:table-cell/></table:table-row>
</table:table></office:document-content>"""
ODS_VALUES = """<table:table-cell office:value-type="percentage" office:value="{}"/>
<table:table-cell office:value-type="time" office:time-value="{}"/>
<table:table-cell office:value-type="date" office:date-value="2024-01-31"/>"""


def save_workbook(workbook):
    file = io.BytesIO()
    workbook.save(file)
    return file.getvalue()


def make_workbook(rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    return workbook


def write_xlsx(epoch=None):
    day = date(2024, 1, 31)
    workbook = make_workbook(
        [HEADER, [7, 0.9, timedelta(minutes=90), day], [None, 0.355, timedelta(hours=26), day]]
    )
    workbook.epoch = epoch or workbook.epoch
    sheet = workbook.active
    sheet["B2"].number_format, sheet["B3"].number_format = "0%", "0.0%"
    sheet.merge_cells("A2:A3")
    sheet.row_dimensions[3].hidden = True
    return save_workbook(workbook)


def write_xlsx_1904():
    return write_xlsx(CALENDAR_MAC_1904)


def write_xls():
    workbook = xlwt.Workbook()
    sheet = workbook.add_sheet("Data")
    for index, name in enumerate(HEADER):
        sheet.write(0, index, name)
    sheet.write_merge(1, 2, 0, 0, 7)
    for row, values in [(1, (0.9, 1.5 / 24, 45322)), (2, (0.355, 26 / 24, 45322))]:
        for index, code in enumerate(["0%", "[h]:mm", "DD/MM/YYYY"]):
            sheet.write(row, index + 1, values[index], xlwt.easyxf(num_format_str=code))
    sheet.row(2).hidden = True
    return save_workbook(workbook)


def write_ods():
    cell = "<table:table-cell><text:p>{}</text:p></table:table-cell>"
    content = ODS_CONTENT.format(
        header="".join(map(cell.format, HEADER)),
        first=ODS_VALUES.format(0.9, "PT01H30M00S"),
        second=ODS_VALUES.format(0.355, "PT26H00M00S"),
    )
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("content.xml", content)
    return file.getvalue()


@pytest.mark.parametrize("write_file", [write_xlsx, write_xlsx_1904, write_xls, write_ods])
def test_formats_merged_cells_and_hidden_rows_are_used(write_file):
    table = read_table(write_file())
    assert table.values[:, :3].tolist() == [[7, 90, 1.5], [7, 35.5, 26]]
    assert [column.unit for column in table.columns] == ["", "%", "hours", ""]
    assert (table.parse_dates("seen") == np.datetime64("2024-01-31")).all()
    assert any("hides or filters out 1 row (line 3)" in note.message for note in table.findings)


def test_literal_percent_sign_does_not_scale_the_value():
    workbook = make_workbook([["a", "b"], [45, 3], [50, 4]])
    workbook.active["A2"].number_format, workbook.active["A3"].number_format = '0"%"', r"0\%"
    assert read_table(save_workbook(workbook)).values[:, 0].tolist() == [45, 50]


def test_default_sheet_is_the_visible_one_with_most_filled_cells():
    workbook = make_workbook([["a", "b"], [3, 4], [5, 6]])
    notes, lists = workbook.create_sheet("notes"), workbook.create_sheet("lists")
    notes["A1"] = notes["Z90"] = "note"
    for row in [["x", "y"], *np.arange(40).reshape(20, 2).tolist()]:
        lists.append(row)
    lists.sheet_state = "veryHidden"
    data = save_workbook(workbook)
    assert read_table(data).names == ("a", "b")
    assert read_table(data, options=ReadOptions(sheet="lists")).row_count == 20


def test_stray_cell_costs_no_memory_and_is_not_a_patient():
    workbook = make_workbook([["a", "b"], *np.arange(40).reshape(20, 2).tolist()])
    workbook.active["XFD900000"] = 5
    data = save_workbook(workbook)
    tracemalloc.start()
    try:
        table = read_table(data)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert table.values.shape == (20, 2)
    assert peak_bytes < 20e6
    assert "line 900000" in table.findings[0].message


def test_scattered_cells_are_rejected_before_allocation():
    workbook = openpyxl.Workbook()
    for index in range(1, 2000):
        workbook.active.cell(index, index, 1)
    with pytest.raises(RiskSwarmError, match="scattered"):
        read_table(save_workbook(workbook))


def test_formula_without_a_stored_result_is_reported():
    table = read_table(save_workbook(make_workbook([["a", "b"], [3, "=A2*2"], [5, "=A3*2"]])))
    assert np.isnan(table.values[:, 1]).all()
    assert [note.columns for note in table.findings if "formulas" in note.message] == [("b",)]


def test_point_in_text_cells_may_be_a_thousands_mark():
    rows = [["weight", "platelets"], ["61,6", "5.456"], ["97,7", "2.044"]]
    assert read_table(save_workbook(make_workbook(rows))).values[:, 1].tolist() == [5456, 2044]


def test_decimal_comma_in_text_cells_is_not_a_thousands_mark():
    values = np.random.default_rng(0).uniform(1, 4, 30).round(3)
    cells = [f"{v:.3f}".replace(".", ",") if n < 3 else v for n, v in enumerate(values)]
    table = read_table(save_workbook(make_workbook([["x", "y"], *([c, 1] for c in cells)])))
    np.testing.assert_array_equal(table.values[:, 0], values)
