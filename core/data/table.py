"""A parsed table: raw cells, column schemas and numeric values."""

from copy import replace
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ..arrays import Bools, Floats, Ints
from ..errors import RiskSwarmError
from ..formatting import format_quoted_list, quote_text
from .codebooks.codebook import Codebook
from .column import Column
from .finding import EXCLUDING_KINDS, Finding
from .names import NameIndex
from .options import NO_HEADER, ReadOptions
from .parsing.cell_matrix import TEXT_TYPE, CellMatrix, ColumnCells, build_column_cells
from .parsing.cell_values import parse_cells
from .parsing.components import extract_component
from .parsing.numbers import format_shortest_number
from .parsing.ragged_rows import RejectedRow
from .parsing.sheet import ColumnMetadata, Dialect


class RuleExclusion(NamedTuple):
    """The rows that an eligibility rule removed."""

    rule: str
    failed_count: int
    unknown_count: int  # The rule's result was missing.


class RecordMerge(NamedTuple):
    """How the event rows of a long export were merged into one row per record."""

    key_column: str
    event_column: str
    merged_count: int  # Rows after the first of each record.
    later_names: tuple[str, ...]  # Columns that are first collected after baseline.


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    sha256: str
    options: ReadOptions  # As requested; `dialect` and `header_row` are the resolved values.
    dialect: Dialect
    header_row: int | None  # None if the format has an embedded schema.
    codebook: Codebook | None
    columns: tuple[Column, ...]
    values: Floats  # (rows, columns); NaN is missing, a category is its code, a date or text is 0.
    findings: tuple[Finding, ...]
    matrix: CellMatrix
    # Column indices in `matrix`, which includes empty columns. Derived columns, last, have none.
    positions: tuple[int, ...]
    metadata: dict[str, ColumnMetadata] = field(default_factory=dict)  # As declared, by name.
    rejected_rows: tuple[RejectedRow, ...] = ()
    exclusions: tuple[RuleExclusion, ...] = ()
    merge: RecordMerge | None = None

    @property
    def row_count(self) -> int:
        return len(self.values)

    @property
    def ineligible_count(self) -> int:
        return sum(item.failed_count + item.unknown_count for item in self.exclusions)

    @property
    def lines(self) -> Ints:
        return self.matrix.lines

    @property
    def has_header(self) -> bool:
        return self.header_row != NO_HEADER

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def name_index(self) -> NameIndex:
        return NameIndex(self.names)

    def get_column_index(self, name: str) -> int:
        index = self.name_index.find_index(name)
        if index is None:
            suggestions = get_close_matches(name, self.names, n=1)
            hint = f"The columns are {format_quoted_list(self.names, 30)}."
            raise RiskSwarmError(
                f"There is no column {quote_text(name)}. "
                + (f"Did you mean {quote_text(suggestions[0])}?" if suggestions else hint)
            )
        return index

    def get_column(self, name: str) -> Column:
        return self.columns[self.get_column_index(name)]

    def get_values(self, name: str) -> Floats:
        return self.values[:, self.get_column_index(name)]

    def take_rows(self, rows: Ints | Bools) -> Table:
        return replace(self, values=self.values[rows], matrix=self.matrix.take_rows(rows))

    def get_cells(self, name: str) -> ColumnCells:
        index = self.get_column_index(name)
        if self.columns[index].expression:
            return _format_cells(self.columns[index], self.values[:, index])
        cells = self.matrix.get_column_cells(self.positions[index])
        component = self.columns[index].component
        return extract_component(cells, component) if component else cells

    def parse_dates(self, name: str) -> np.ndarray:
        """Return a date column as datetime64[D]; NaT is missing."""
        column = self.get_column(name)
        if column.kind != "date":
            raise RiskSwarmError(f"{quote_text(name)} does not hold dates.")
        if not column.date_order:
            raise RiskSwarmError(
                f"The dates in {quote_text(name)} do not show whether the day or the month comes "
                "first. Say which under “Correct a column”, or write them as 2024-01-31."
            )
        cells = self.get_cells(name)
        return parse_cells(cells, column).values[cells.inverse].astype("datetime64[D]")

    @cached_property
    def raw_cells(self) -> pd.DataFrame:
        """The unparsed cells, with surrounding whitespace trimmed."""
        return self.get_raw_cells(slice(None))

    @cached_property
    def file_column_indices(self) -> list[int]:
        """The columns of the file itself, without components and derived columns."""
        return [i for i, c in enumerate(self.columns) if not (c.component or c.expression)]

    def get_raw_cells(self, rows: slice, columns: slice = slice(None)) -> pd.DataFrame:
        indices = self.file_column_indices[columns]
        ids = self.matrix.ids[rows][:, [self.positions[index] for index in indices]]
        codes, distinct = pd.factorize(ids.ravel())
        texts = np.array(self.matrix.vocabulary.get_texts(distinct), object)[codes].reshape(
            ids.shape
        )
        return pd.DataFrame(
            texts, columns=[self.names[i] for i in indices], dtype=object, copy=False
        )

    def to_frame(self, rows: slice = slice(None), columns: slice = slice(None)) -> pd.DataFrame:
        """Return the parsed values. Columns that await an answer are given as written."""
        unresolved = {note.columns[0] for note in self.findings if note.kind in EXCLUDING_KINDS}

        def convert_column(column: Column, values: Floats) -> Any:
            if column.kind == "category":
                codes = np.nan_to_num(values, nan=-1).astype(int)
                return pd.Categorical.from_codes(codes, pd.Index(column.categories))
            if column.kind == "date" and column.date_order:
                return self.parse_dates(column.name)[rows].astype("datetime64[s]")
            if column.kind == "number" and column.name not in unresolved:
                return values
            cells = self.get_cells(column.name)
            texts = np.array(cells.texts, object)
            if column.kind == "number":
                return texts[cells.inverse[rows]]
            return np.where(np.isnan(values), np.array(None), texts[cells.inverse[rows]])

        pairs = zip(self.columns[columns], self.values[rows, columns].T, strict=True)
        return pd.DataFrame({column.name: convert_column(column, v) for column, v in pairs})


def _format_cells(column: Column, values: Floats) -> ColumnCells:
    indices, distinct = pd.factorize(values)  # NaN has index -1.
    texts = [
        column.categories[int(value)] if column.categories else format_shortest_number(value)
        for value in distinct
    ]
    return build_column_cells(pa.array([*texts, ""], TEXT_TYPE), indices)
