"""Read Weka ARFF with the CSV reader, because ARFF libraries reject dates and extra tabs."""

import re

from ...errors import RiskSwarmError
from ..column import ColumnKind
from ..parsing.sheet import ColumnMetadata, Dialect, Sheet, build_cell_matrix
from .delimited import iterate_lines, split_rows

ATTRIBUTE = re.compile(r"""@attribute\s+(?:'(.+?)'|"(.+?)"|([^\s{]+))\s*(\{|\w+)""", re.IGNORECASE)
KINDS: dict[str, ColumnKind] = {"{": "category", "date": "date"}


def is_arff(text: str) -> bool:
    first_line = next(
        (line for line in iterate_lines(text[:200_000]) if line.strip()[:1] not in "%"), ""
    )
    return first_line.strip().lower().startswith("@relation")


def read_arff(text: str, encoding: str) -> Sheet:
    lines = ["" if line.lstrip().startswith("%") else line.strip() for line in iterate_lines(text)]
    start = next((n + 1 for n, line in enumerate(lines) if line.lower() == "@data"), 0)
    metadata = tuple(
        ColumnMetadata(match[1] or match[2] or match[3], KINDS.get(match[4].lower()))
        for match in map(ATTRIBUTE.match, lines[:start])
        if match
    )
    if not metadata:
        raise RiskSwarmError("This ARFF file needs @attribute lines and then a @data line.")
    body = lines[start:]
    if any(line.startswith("{") for line in body):
        raise RiskSwarmError("Sparse ARFF files cannot be read. Save the table as CSV.")
    opening_quote = re.search(r"""(?m)(?:^|,)\s*(["'])""", "\n".join(body))
    rows = split_rows([""] * start + body, ",", opening_quote[1] if opening_quote else "'", "\\")
    return Sheet(build_cell_matrix(rows, True), Dialect("ARFF", encoding=encoding), metadata)
