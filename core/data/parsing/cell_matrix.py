"""Dictionary-encoded cells, so that each distinct text is parsed once."""

from copy import replace
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...arrays import Bools, Floats, Ints
from ..column import EITHER_MARK
from .dates import DATE_PATTERN
from .missing_values import NUMERIC_MISSING_TOKENS
from .numbers import ParsedNumbers, match_regex, parse_numbers

BLANK_ID = 0
TEXT_TYPE = pa.large_string()
TRIM_CHARACTERS = " \t\r\n\v\f\x00\x1a\xa0\u2009\u200b\u200e\u200f\u202f\u3000\ufeff"


@dataclass(frozen=True, eq=False)
class Vocabulary:
    texts: pa.Array  # Trimmed and distinct. Index 0 is the empty string.
    numbers: ParsedNumbers
    is_number: Bools
    is_date: Bools
    is_missing: Bools  # Missing if the column is numeric.

    @cached_property
    def is_word(self) -> Bools:
        return ~(self.is_number | self.is_date | self.is_missing)

    @cached_property
    def has_separator(self) -> Bools:
        return match_regex(self.texts, "[,;|/]") & ~self.is_date & ~self.is_missing

    def get_texts(self, ids: np.ndarray) -> list[str]:
        return self.texts.take(ids).to_pylist()

    def find_non_ascii_texts(self, max_count: int) -> list[str]:
        return self.texts.filter(pc.invert(pc.string_is_ascii(self.texts)))[:max_count].to_pylist()


def build_vocabulary(
    cells: pa.ChunkedArray, stored_as_numbers: bool
) -> tuple[Vocabulary, np.ndarray]:
    """Return the vocabulary of `cells` and each cell's index in it."""
    trimmed = pc.utf8_trim(
        pa.chunked_array([pa.array([""], TEXT_TYPE), *cells.chunks]), TRIM_CHARACTERS
    )
    encoded = trimmed.dictionary_encode()
    texts = encoded.chunk(encoded.num_chunks - 1).dictionary
    ids = np.concatenate([chunk.indices.to_numpy() for chunk in encoded.chunks])[1:]
    numbers = parse_numbers(texts, stored_as_numbers)
    is_number = ~(np.isnan(numbers.with_point) & np.isnan(numbers.with_comma))
    is_date, is_missing = np.zeros((2, len(texts)), dtype=bool)
    # 01JAN2020 is not 1 of a unit.
    candidates = np.flatnonzero(~is_number | (numbers.unit_ids > 0))
    candidate_texts = texts.take(candidates)
    is_date[candidates] = match_regex(candidate_texts, DATE_PATTERN)
    is_missing[candidates] = pc.is_in(
        pc.utf8_lower(candidate_texts), pa.array(sorted(NUMERIC_MISSING_TOKENS), TEXT_TYPE)
    )
    return Vocabulary(texts, numbers, is_number & ~is_date, is_date, is_missing), ids


@dataclass(frozen=True, eq=False)
class ColumnCells:
    """One column's distinct texts. Arrays have one item per text; `inverse` has one per row."""

    vocabulary: Vocabulary
    ids: np.ndarray
    counts: Ints
    inverse: Ints

    @cached_property
    def texts(self) -> list[str]:
        return self.vocabulary.get_texts(self.ids)

    @property
    def arrow_texts(self) -> pa.Array:
        return self.vocabulary.texts.take(self.ids)

    def get_numbers(self, decimal: str) -> Floats:
        """`decimal` applies only to texts that parse with either mark."""
        point = self.vocabulary.numbers.with_point[self.ids]
        comma = self.vocabulary.numbers.with_comma[self.ids]
        if decimal == EITHER_MARK:
            return np.where(np.isnan(point) | (np.abs(comma) < np.abs(point)), comma, point)
        preferred, fallback = (comma, point) if decimal == "," else (point, comma)
        return np.where(np.isnan(preferred), fallback, preferred)

    def get_texts(self, selection: Bools | Ints) -> list[str]:
        ids = self.ids[selection]
        return self.vocabulary.get_texts(ids) if len(ids) else []


@dataclass(frozen=True, eq=False)
class CellMatrix:
    vocabulary: Vocabulary
    ids: np.ndarray  # (rows, columns)
    lines: Ints  # (rows,); one-based line numbers in the file.
    lengths: Ints  # (rows,); field counts before padding.
    empty_lines: tuple[int, ...] = ()  # Dropped rows that had separators but no values.

    def take_rows(self, selection: Ints | Bools | slice) -> CellMatrix:
        return replace(
            self,
            ids=self.ids[selection],
            lines=self.lines[selection],
            lengths=self.lengths[selection],
        )

    def get_column_cells(self, position: int) -> ColumnCells:
        return _factorize_ids(self.vocabulary, self.ids[:, position])


def build_column_cells(texts: pa.Array, text_indices: Ints) -> ColumnCells:
    """Return the column whose rows are `texts[text_indices]`."""
    vocabulary, ids = build_vocabulary(pa.chunked_array([texts]), stored_as_numbers=True)
    return _factorize_ids(vocabulary, ids[text_indices])


def _factorize_ids(vocabulary: Vocabulary, row_ids: np.ndarray) -> ColumnCells:
    inverse, ids = pd.factorize(row_ids)
    return ColumnCells(vocabulary, ids, np.bincount(inverse), inverse)
