"""Input size limits. Each is checked before the expensive operation that it guards."""

from ..errors import RiskSwarmError

MEGABYTE = 1024 * 1024
MAX_BYTES = 200 * MEGABYTE
MAX_UNPACKED_BYTES = 1000 * MEGABYTE
MAX_ROWS = 1_000_000
MAX_COLUMNS = 25_000
MAX_CELLS = 100_000_000
MAX_CELLS_PER_FILLED_CELL = 200
# Allows for title, header and footnote rows, which are identified only after reading.
ROW_MARGIN = 100
COLUMN_MARGIN = 2  # A separator before or after each row adds an empty column.


def check_file_size(size: int) -> None:
    if size > MAX_BYTES:
        raise RiskSwarmError(
            f"The file is {size / MEGABYTE:,.0f} MB; the limit is {MAX_BYTES // MEGABYTE} MB."
        )


def check_unpacked_size(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise RiskSwarmError(
            f"The file unpacks to {size / MEGABYTE:,.0f} MB; the limit is "
            f"{MAX_UNPACKED_BYTES // MEGABYTE:,} MB. Save only the table that you need as CSV."
        )


def check_shape(row_count: int, column_count: int) -> None:
    _check_count(row_count, MAX_ROWS, "rows")
    _check_count(column_count, MAX_COLUMNS, "columns")
    check_cell_count(row_count * column_count)


def check_unparsed_shape(row_count: int, column_count: int) -> None:
    """Check a shape that still includes the rows and columns around the table."""
    check_shape(max(0, row_count - ROW_MARGIN), max(0, column_count - COLUMN_MARGIN))


def check_cell_count(cell_count: int) -> None:
    _check_count(cell_count, MAX_CELLS, "cells")


def check_density(filled_count: int, cell_count: int) -> None:
    if cell_count > MAX_CELLS_PER_FILLED_CELL * max(filled_count, 10_000):
        raise RiskSwarmError(
            f"The sheet has {filled_count:,} values scattered over {cell_count:,} cells. Copy "
            "the table alone to a new workbook."
        )


def _check_count(count: int, limit: int, noun: str) -> None:
    if count > limit:
        raise RiskSwarmError(f"The table has more than {limit:,} {noun}, which is the limit.")
