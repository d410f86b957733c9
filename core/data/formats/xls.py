"""Read an Excel 97-2003 workbook."""

import io
from collections.abc import Iterator
from functools import partial
from typing import Any

lazy import xlrd

from .worksheet import (
    EPOCH_1900,
    EPOCH_1904,
    Worksheet,
    WorksheetCells,
    classify_number_format,
    format_number_cell,
)


def list_xls_worksheets(data: bytes) -> Iterator[Worksheet]:
    # xlrd logs to stdout by default.
    workbook = xlrd.open_workbook(
        file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO()
    )
    for sheet in workbook.sheets():
        yield Worksheet(sheet.name, bool(sheet.visibility), partial(_read_cells, workbook, sheet))


def _read_cells(workbook: Any, sheet: Any) -> WorksheetCells:
    cells = WorksheetCells(
        merged_ranges=[(top, bottom - 1, left) for top, bottom, left, _ in sheet.merged_cells],
        hidden_rows=[index for index, row in sheet.rowinfo_map.items() if row.hidden],
    )
    for row_index, row in enumerate(sheet.get_rows()):
        texts = (_format_cell(workbook, cell) for cell in row)
        cells.add_row(row_index, {index: text for index, text in enumerate(texts) if text})
    return cells


def _format_cell(workbook: Any, cell: Any) -> str:
    if cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
        code = workbook.format_map[workbook.xf_list[cell.xf_index].format_key].format_str
        # Locale-specific built-in formats have no code.
        style = classify_number_format(code or ("d" if cell.ctype == xlrd.XL_CELL_DATE else ""))
        return format_number_cell(
            cell.value, style, EPOCH_1904 if workbook.datemode else EPOCH_1900
        )
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return str(bool(cell.value))
    return cell.value if cell.ctype == xlrd.XL_CELL_TEXT else ""
