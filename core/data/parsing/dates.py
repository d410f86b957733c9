"""Parse common date formats."""

import re
from datetime import date, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy from dateutil import parser

from ...arrays import Floats
from ..column import DateOrder

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"({'|'.join(MONTHS)})[a-z]*\.?"
_DAY = r"\d{1,2}(st|nd|rd|th)?"
_YEAR = r"(\d{4}|\d\d)"
_TIME = r"(,? +|t|:)\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|gmt|[-+]\d\d(:?\d\d)?)?"
_WEEKDAY = r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_FORMATS = [
    r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}",
    r"(19|20)\d\d[-/](0[1-9]|1[0-2])",
    r"(0?[1-9]|1[0-2])/(19|20)\d\d",
    rf"\d{{1,2}}[-/.] ?\d{{1,2}}[-/.] ?{_YEAR}",
    rf"{_DAY}[-/. ]*{_MONTH}[-/, ]*{_YEAR}",
    rf"{_MONTH}[-/ ]({_DAY},?[-/ ])?{_YEAR}",
    rf"\d{{4}}[-/ ]{_MONTH}[-/ ]\d{{1,2}}",
]
DATE_PATTERN = rf"(?i)^({_WEEKDAY})?({'|'.join(_FORMATS)})({_TIME})?$"
EPOCH = date(1970, 1, 1)
SPREADSHEET_EPOCH = date(1899, 12, 30)
DAYS_IN_YEAR = 365.2425


def infer_date_order(texts: pa.Array, default: DateOrder = "") -> DateOrder:
    """Return the day and month order implied by `texts`, else `default`; "" if unknown."""
    pattern = r"^(?P<first>\d{1,2})(?P<mark>[-/.]) ?(?P<second>\d{1,2})[-/.]"
    fields = pc.extract_regex(texts, pattern).drop_null()
    if not len(fields):
        return default or "day-first"
    first, second = (pc.cast(fields.field(n), pa.int8()).to_numpy() for n in ("first", "second"))
    day_first, month_first = (first > 12).any(), (second > 12).any()
    if day_first != month_first:
        return "day-first" if day_first else "month-first"
    # Dot-separated dates are day-first by convention; `default` can override that.
    has_points = set(fields.field("mark").unique().to_pylist()) == {"."}
    return default or ("day-first" if has_points else "")


def parse_epoch_days(texts: pa.Array, order: DateOrder) -> Floats:
    """Return days since 1970-01-01, or NaN for an invalid date. The time is ignored."""
    days = pc.replace_substring_regex(pc.utf8_lower(texts), f"^{_WEEKDAY}|{_TIME}$", "")
    distinct = days.dictionary_encode()
    parsed = [_parse_date(text, order) for text in distinct.dictionary.to_pylist()]
    numbers = np.array([(day - EPOCH).days if day else np.nan for day in parsed], dtype=float)
    return numbers[distinct.indices.to_numpy()]


def format_duration(seconds: float) -> str:
    """Return h:mm:ss, with hours beyond 24."""
    minutes, remainder = divmod(round(abs(seconds)), 60)
    return f"{'-' if seconds < 0 else ''}{minutes // 60}:{minutes % 60:02}:{remainder:02}"


def _parse_date(text: str, order: DateOrder) -> date | None:
    try:
        if re.fullmatch(r"\d{5}(\.\d+)?", text):
            return SPREADSHEET_EPOCH + timedelta(days=int(text[:5]))
        if not (re.match(DATE_PATTERN, text) or re.fullmatch(r"\d{8}", text)):
            return None
        day_first = order == "day-first" and not re.match(r"\d{4}", text)
        # Spreadsheets write March 2021 as Mar-21, which dateutil parses as 21 March.
        if re.fullmatch(rf"{_MONTH}[-/ ]\d\d", text):
            text, day_first = f"01 {text}", True
        day = parser.parse(text, dayfirst=day_first, default=datetime(2000, 1, 1)).date()
        # dateutil parses 55 as 2055, but patient dates are in the past.
        if day.year > date.today().year and str(day.year) not in text:
            return day.replace(year=day.year - 100)
        return day
    except ValueError, OverflowError:
        return None
