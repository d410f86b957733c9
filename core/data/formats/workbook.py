"""Choose a workbook's sheet and convert its cells to a matrix."""

import io
from collections.abc import Iterator
from zipfile import ZipFile

import numpy as np
import pyarrow as pa

from ...errors import RiskSwarmError
from ...formatting import format_quoted_list, quote_text
from ..limits import check_density, check_unpacked_size, check_unparsed_shape
from ..parsing.cell_matrix import BLANK_ID, TEXT_TYPE, CellMatrix, build_vocabulary
from ..parsing.sheet import Dialect, Sheet, translate_read_errors
from .ods import CONTENT_PART, list_ods_worksheets
from .worksheet import NumberText, Worksheet, WorksheetCells
from .xls import list_xls_worksheets
from .xlsx import WORKBOOK_PART, list_xlsx_worksheets

# Longer runs of empty rows or columns are shortened, so that a stray cell costs no memory.
MAX_EMPTY_COLUMNS = 10
MAX_EMPTY_ROWS = 1000


def read_workbook(data: bytes, sheet_name: str | None) -> Sheet:
    """Read `sheet_name` or, if it is None, the visible sheet with the most filled cells."""
    with translate_read_errors("Excel"):
        worksheets = list(_list_worksheets(data))
        names = [worksheet.name for worksheet in worksheets]
        if sheet_name is not None and sheet_name not in names:
            raise RiskSwarmError(
                f"There is no sheet {quote_text(sheet_name)}, only {format_quoted_list(names)}."
            )
        best_name, best_cells = "", WorksheetCells()
        for worksheet in sorted(worksheets, key=lambda worksheet: worksheet.is_hidden):
            if sheet_name not in (None, worksheet.name) or (worksheet.is_hidden and best_name):
                continue
            cells = worksheet.read_cells()
            if not cells.texts:
                names.remove(worksheet.name)
            elif len(cells.texts) > len(best_cells.texts):
                best_name, best_cells = worksheet.name, cells
        return Sheet(
            _build_matrix(best_cells),
            Dialect("Excel", sheet=best_name, sheets=tuple(names)),
            hidden_lines=tuple(index + 1 for index in best_cells.hidden_rows),
            hidden_sheets=tuple(sheet.name for sheet in worksheets if sheet.is_hidden),
        )


def _list_worksheets(data: bytes) -> Iterator[Worksheet]:
    if not data.startswith(b"PK"):
        return list_xls_worksheets(data)
    archive = ZipFile(io.BytesIO(data))
    check_unpacked_size(sum(member.file_size for member in archive.infolist()))
    if WORKBOOK_PART in archive.namelist():
        return list_xlsx_worksheets(archive)
    if CONTENT_PART in archive.namelist():
        return list_ods_worksheets(archive)
    raise RiskSwarmError(
        "This is a ZIP archive, a document or a binary workbook. Choose the table's own file, "
        "saved as xlsx or CSV."
    )


def _build_matrix(cells: WorksheetCells) -> CellMatrix:
    texts = pa.chunked_array([cells.texts], TEXT_TYPE)
    # If 1.234 occurs only in text cells, its point may be a thousands mark.
    stored_as_numbers = any(
        isinstance(text, NumberText) and text[-4:-3] == "." for text in cells.texts
    )
    vocabulary, flat_ids = build_vocabulary(texts, stored_as_numbers)
    is_filled = flat_ids != BLANK_ID
    rows, row_indices = np.unique(np.array(cells.row_indices)[is_filled], return_inverse=True)
    columns, inverse = np.unique(np.array(cells.column_indices)[is_filled], return_inverse=True)
    positions = np.minimum(np.diff(columns, prepend=-1), MAX_EMPTY_COLUMNS + 1).cumsum() - 1
    width = int(positions.max(initial=-1)) + 1
    check_unparsed_shape(len(rows), width)
    check_density(len(flat_ids), len(rows) * width)
    ids = np.full((len(rows), width), BLANK_ID, dtype=np.int32)
    ids[row_indices, positions[inverse]] = flat_ids[is_filled]

    # A merged cell applies to each row that it spans.
    position_by_column = dict(zip(columns.tolist(), positions.tolist(), strict=True))
    lines = rows.astype(np.intp) + 1
    for first_row, last_row, column in cells.merged_ranges:
        start, stop = np.searchsorted(lines, [first_row + 1, last_row + 2])
        if start < stop and rows[start] == first_row and column in position_by_column:
            ids[start:stop, position_by_column[column]] = ids[start, position_by_column[column]]

    steps = np.diff(lines)
    empty_lines = tuple(
        line
        for index in np.flatnonzero((steps > 1) & (steps <= MAX_EMPTY_ROWS + 1))
        for line in range(lines[index] + 1, lines[index + 1])
    )
    return CellMatrix(vocabulary, ids, lines, np.full(len(rows), width), empty_lines)
