"""Read the rows of units, labels or codings below a header."""

import re
from copy import replace

from .cell_matrix import BLANK_ID, CellMatrix
from .missing_values import DASHES
from .row_sample import SAMPLE_ROWS, find_numeric_columns, starts_with_identifier
from .sheet import ColumnMetadata
from .units import is_known_unit

MAX_DESCRIPTION_ROWS = 4
MAX_UNIT_LENGTH = 14
VALUE_LABEL = re.compile(r"(-?\d+) ?[=:] ?(.+?)(?=[\s,;/|]+-?\d+ ?[=:]|$)")


def count_description_rows(matrix: CellMatrix) -> int:
    """Count the leading rows of units, labels or export metadata."""
    count = 0
    while count < MAX_DESCRIPTION_ROWS and _has_units_row(matrix.take_rows(slice(count, None))):
        if count and (matrix.ids[count] == BLANK_ID).mean() > 0.5:
            break
        count += 1
    return count


def apply_units_row(metadata: list[ColumnMetadata], texts: list[str]) -> list[ColumnMetadata]:
    texts = [
        text[1:-1] if re.fullmatch(r"\([^()]*\)|\[.*\]", text) else text.strip("-–")
        for text in texts
    ]
    is_label_row = sum(" " in text and not is_unit_text(text) for text in texts) > len(texts) / 2
    updated = []
    for column, text in zip(metadata, texts, strict=False):
        if not column.name:  # Under a merged heading, the lower cell is the name.
            updated.append(replace(column, name=text))
        elif text == column.name:  # The heading is merged over both rows.
            updated.append(column)
        elif VALUE_LABEL.match(text) and ("=" in text or " " in text):
            updated.append(replace(column, value_labels=dict(VALUE_LABEL.findall(text))))
        elif is_label_row or len(text) > MAX_UNIT_LENGTH:
            updated.append(replace(column, label=text))
        else:
            updated.append(replace(column, unit=text))
    return updated


def is_unit_text(text: str) -> bool:
    return is_known_unit(text) or bool(re.fullmatch(r"(?i)\S*[/%°]\S*|\d.*=.*|mm ?hg|\(.*\)", text))


def _has_units_row(matrix: CellMatrix) -> bool:
    """Whether the first row gives units or labels: words over columns of numbers."""
    if len(matrix.ids) < 2 or starts_with_identifier(matrix, 0, slice(1, SAMPLE_ROWS)):
        return False
    row, below = matrix.ids[0], matrix.ids[1:SAMPLE_ROWS]
    vocabulary = matrix.vocabulary
    numeric = find_numeric_columns(matrix, below)
    is_new = ~(below == row).any(axis=0)
    # "10^9/L" and "1=yes" are words, but "1/min" may parse as a number with a unit.
    is_value = ~vocabulary.is_word[row] & ~vocabulary.is_missing[row]
    word_count = (vocabulary.is_word[row] & numeric & is_new).sum()
    conflict_count = is_value.sum() + (vocabulary.is_word[row] & ~is_new).sum()
    texts = set(vocabulary.get_texts(row)) - {""}
    if len(texts) == 1 and " " in min(texts) and not is_unit_text(min(texts)):
        return False  # A remark.
    is_all_units = conflict_count < word_count and all(map(is_unit_text, texts - DASHES))
    return bool(word_count > 4 * conflict_count or is_all_units) or texts <= DASHES | {"%"}
