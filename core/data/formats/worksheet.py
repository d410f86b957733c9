"""The filled cells of one worksheet, as the spreadsheet shows them."""

import re
from array import array
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Literal, NamedTuple

from ..limits import ROW_MARGIN, check_cell_count
from ..parsing.dates import format_duration

EPOCH_1900 = datetime(1899, 12, 30)
EPOCH_1904 = datetime(1904, 1, 1)
MAX_SHEET_COLUMNS = 16_384
SECONDS_IN_DAY = 86_400
# Quoted and escaped text, padding, and colours or locales; not elapsed time such as [h].
FORMAT_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]*\]|general')

type NumberStyle = Literal["plain", "percentage", "date", "duration"]


class NumberText(str):
    """The text of a cell that is stored as a number, so its point is a decimal point."""

    __slots__ = ()


@dataclass
class WorksheetCells:
    """Sparse, so that memory follows the filled cells. All indices are zero-based."""

    row_indices: array[int] = field(default_factory=lambda: array("i"))
    column_indices: array[int] = field(default_factory=lambda: array("i"))
    texts: list[str] = field(default_factory=list)
    # (first_row, last_row, first_column) of each merged range.
    merged_ranges: list[tuple[int, int, int]] = field(default_factory=list)
    hidden_rows: list[int] = field(default_factory=list)

    def add_row(self, row_index: int, texts_by_column: dict[int, str]) -> None:
        check_cell_count(len(self.texts) - ROW_MARGIN * MAX_SHEET_COLUMNS)
        self.row_indices.extend([row_index] * len(texts_by_column))
        self.column_indices.extend(texts_by_column)
        self.texts.extend(texts_by_column.values())


class Worksheet(NamedTuple):
    name: str
    is_hidden: bool
    read_cells: Callable[[], WorksheetCells]


@lru_cache(maxsize=1024)
def classify_number_format(format_code: str) -> NumberStyle:
    code = FORMAT_LITERAL.sub("", format_code.lower()).partition(";")[0]
    if "%" in code:
        return "percentage"
    if re.search("[dy]|mmm", code):
        return "date"
    return "duration" if re.search("[hms]", code) else "plain"


def format_number_cell(value: float, style: NumberStyle, epoch: datetime = EPOCH_1900) -> str:
    # Excel shows 15 digits; the rest is floating-point error.
    if style == "percentage":
        return f"{100 * value:.15g}%"
    # A time format on a value of many years hides the date of a timestamp.
    if style == "duration" and 0 <= value < 10_000:
        return format_duration(value * SECONDS_IN_DAY)
    if style != "plain" and 0 <= value < 2_900_000:
        moment = epoch + timedelta(seconds=round(value * SECONDS_IN_DAY))
        return str(moment).removesuffix(" 00:00:00")
    return NumberText(f"{value:.15g}")
