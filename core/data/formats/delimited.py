"""Read text delimited by commas, semicolons, tabs, pipes or spaces."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

lazy import chardet

from ...errors import RiskSwarmError
from ...formatting import quote_text
from ..limits import MAX_CELLS, check_cell_count
from ..options import ReadOptions
from ..parsing.sheet import Dialect, Sheet, build_cell_matrix

# In order of preference: a comma or a space is the likeliest to be part of a value.
SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "space"}
# With further code pages, chardet misreads Windows-1252 tables whose only accent is µ or °.
DETECTED_ENCODINGS = ("ascii", "utf-8", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
ENCODING_ERROR = (
    "The file is not a table, or its text is not in UTF-8, UTF-16 or Windows-1252. "
    "Name its encoding, or save it as “CSV UTF-8”."
)
SAMPLE_LINES = 200
SAMPLE_CHARACTERS = 1_000_000
SAMPLE_CELLS = 50
NUMBER = re.compile(r"\s*[-+<>]?(\d{1,3}([.,]\d{3})+|\d*)([.,]?\d+)?\s?%?\s*")
LEFTOVER_SEPARATOR = re.compile(r"[;|]|\S\t+\S|,(?! \w)")


def detect_encoding(data: bytes) -> str:
    encoding = chardet.detect(
        data,
        max_bytes=len(data) + 1,
        compat_names=False,
        include_encodings=DETECTED_ENCODINGS,
        no_match_encoding=None,
    )["encoding"]
    if encoding is None:
        raise RiskSwarmError(ENCODING_ERROR)
    return encoding


def decode_text(data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except (LookupError, ValueError) as error:
        raise RiskSwarmError(f"The file is not text in {quote_text(encoding)}.") from error


def read_delimited(text: str, encoding: str, options: ReadOptions) -> Sheet:
    prefix = text[:2000]
    if re.match(r"\s*<[!?a-zA-Z]\w+[ >]", prefix):
        raise RiskSwarmError(
            "The file is a web page (HTML) or XML, whatever its name. Open it in Excel and save "
            "it as xlsx or CSV."
        )
    control_count = len(re.findall(r"[\x00-\x08\x0e-\x19]", prefix))
    if control_count > len(prefix) / 100 or re.match(r'\s*[\[{]\s*["{]', prefix):
        raise RiskSwarmError(
            "The file is not a table in a format that can be read. Save it as CSV or Excel."
        )
    hint = re.match(r'"?sep=(.)"?(?=[\r\n])', text)  # Excel's separator directive.
    text = text[hint.end() :] if hint else text
    separator = options.separator or (hint[1] if hint else detect_separator(text))
    if len(separator) != 1 or separator in '"\r\n':
        raise RiskSwarmError(f"The separator must be one character, not {quote_text(separator)}.")
    if len(text) > MAX_CELLS and separator != " ":
        check_cell_count(_count_data_cells(text, separator))
    matrix = build_cell_matrix(split_rows(iterate_lines(text), separator), stored_as_numbers=False)
    return Sheet(matrix, Dialect("text", separator, encoding))


def _count_data_cells(text: str, separator: str) -> int:
    """Return a lower bound without parsing: lines with names, notes or quotes are not counted."""
    return sum(
        cells.count(separator) + 1
        for line in islice(iterate_lines(text), 1, None)
        if (cells := line.strip(f"{separator} \n"))
        and '"' not in line
        and not re.search(r"[^\W\d]\w", line[:SAMPLE_CELLS])
    )


def iterate_lines(text: str) -> Iterator[str]:
    # StringIO would hold four bytes for each character.
    return io.TextIOWrapper(io.BytesIO(text.encode(errors="replace")), "utf-8", newline=None)


def split_rows(
    lines: Iterable[str], separator: str, quote: str = '"', escape: str | None = None
) -> Iterator[tuple[int, list[str]]]:
    """Yield (starting line number, cells) for each row."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(
        lines, delimiter=separator, quotechar=quote, escapechar=escape, skipinitialspace=True
    )
    line, width = 1, 1
    try:
        for cells in reader:
            if reader.line_num > line and _has_unclosed_quote(cells, separator, width):
                raise csv.Error
            yield line, cells
            line, width = reader.line_num + 1, len(cells) or width
    except csv.Error as error:
        raise RiskSwarmError(
            f"Line {line} opens a quotation mark that is not closed. Close or remove it."
        ) from error


def _has_unclosed_quote(cells: list[str], separator: str, width: int) -> bool:
    """Whether a multiline cell contains whole rows rather than text with line breaks."""
    if len(cells) == 1 and width == 1:
        return separator in cells[0]
    for cell in cells:
        break_count = sum(bool(line.strip()) for line in cell.splitlines()) - 1
        separator_count, per_row = cell.count(separator), max(width - 1, 1)
        if break_count > 0 and (
            separator_count == break_count * per_row
            if len(cells) == width
            else separator_count >= per_row
        ):
            return True
    return False


def detect_separator(text: str) -> str:
    sample = (line for line in iterate_lines(text[:SAMPLE_CHARACTERS]) if line.strip())
    lines = list(islice((line for line in sample if not line.startswith("# ")), SAMPLE_LINES))
    present = [
        candidate for candidate in SEPARATORS if any(candidate in line.strip(" ") for line in lines)
    ]
    if not present:
        return ","
    is_one_column = not re.search(r"[\t;|,]", lines[0]) and len(lines) > 1
    if is_one_column and all(len(line) < 30 and NUMBER.fullmatch(line) for line in lines[1:]):
        return ";"
    best = max(present, key=lambda candidate: _score_separator(lines, candidate))
    return best if _score_separator(lines, best) > 0 else ","


def _score_separator(lines: list[str], separator: str) -> float:
    """Higher if row widths are consistent and no other separator remains inside the cells."""
    rows: list[list[str]] = []
    with suppress(RiskSwarmError):  # Reading the whole file will raise the error.
        rows.extend(cells for _, cells in split_rows(lines, separator))
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0
    consistency = max(widths.values()) / len(rows)
    split_fraction = widths.total() / len(rows)
    cells = [cell for row in rows for cell in row[:SAMPLE_CELLS]]
    is_number = [len(cell) < 30 and bool(NUMBER.fullmatch(cell)) for cell in cells]
    clean_count = sum(
        n or not LEFTOVER_SEPARATOR.search(c) for n, c in zip(is_number, cells, strict=True)
    )
    if separator == " " and not any(is_number) and (consistency < 0.9 or max(widths) < 3):
        return 0  # One column of phrases.
    # A space scores well on any table, so it is penalized.
    return (
        consistency
        + split_fraction
        + 2 * clean_count / len(cells)
        - (0.5 if separator == " " else 0)
    )
