"""What a sample of rows shows about the columns before their schema is inferred."""

import re

import numpy as np

from ...arrays import Bools
from .cell_matrix import CellMatrix

SAMPLE_ROWS = 300


def find_numeric_columns(matrix: CellMatrix, ids: np.ndarray) -> Bools:
    """Return a mask of the columns that are mostly numbers or dates."""
    is_word = matrix.vocabulary.is_word[ids]
    return (~is_word & ~matrix.vocabulary.is_missing[ids]).sum(axis=0) > is_word.sum(axis=0)


def starts_with_identifier(matrix: CellMatrix, row: int, reference_rows: slice) -> bool:
    """Whether the row's first cell is a code like those in `reference_rows`, such as P001."""
    text, *others = (
        re.sub(r"\d+", "0", text)
        for text in matrix.vocabulary.get_texts(
            np.append(matrix.ids[row, 0], matrix.ids[reference_rows, 0])
        )
    )
    return "0" in text and text != "0" and others.count(text) > len(others) / 2
