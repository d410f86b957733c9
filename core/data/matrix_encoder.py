"""Encode a scikit-learn estimator's X, which may contain text and missing values, as floats."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
lazy from sklearn.utils import check_array

from ..arrays import Bools, Floats, Ints
from ..errors import RiskSwarmError
from .column import Column
from .encode import encode_table
from .parsing.cell_values import MAX_MAGNITUDE
from .reader import convert_frame_to_table
from .table import Table


def convert_to_frame(matrix: Any) -> pd.DataFrame:
    if isinstance(matrix, pd.DataFrame) and matrix.size:
        return matrix.infer_objects()
    if isinstance(matrix, list):  # NumPy would coerce a mixed list's numbers to strings.
        matrix = np.array(matrix, dtype=object)
    return pd.DataFrame(check_array(matrix, dtype=None, ensure_all_finite=False)).infer_objects()


@dataclass(frozen=True)
class MatrixEncoder:
    """Numeric columns are unchanged; the others are parsed like a file's columns."""

    usable_indices: Ints  # Excludes dates and free text.
    parsed_columns: dict[int, Column]  # By column index.

    @staticmethod
    def fit(frame: pd.DataFrame) -> MatrixEncoder:
        non_numeric = [index for index, dtype in enumerate(frame.dtypes) if not _is_numeric(dtype)]
        inferred = (
            dict(zip(non_numeric, _parse_columns(frame, non_numeric).columns, strict=True))
            if non_numeric
            else {}
        )
        parsed_columns = {
            index: column
            for index, column in inferred.items()
            if column.kind in ("number", "category")
        }
        usable_indices = [
            index
            for index in range(frame.shape[1])
            if index in parsed_columns or index not in inferred
        ]
        if not usable_indices:
            raise RiskSwarmError("No column is left to predict from: all are dates or free text.")
        return MatrixEncoder(np.array(usable_indices), parsed_columns)

    @property
    def is_category(self) -> Bools:
        categories = [
            index for index, column in self.parsed_columns.items() if column.kind == "category"
        ]
        return np.isin(self.usable_indices, categories)

    def transform(self, frame: pd.DataFrame) -> Floats:
        """Encode an unseen category as missing, since every row needs a prediction."""
        is_parsed = np.isin(self.usable_indices, list(self.parsed_columns))
        values = np.empty((len(frame), len(self.usable_indices)))
        numbers = frame.iloc[:, self.usable_indices[~is_parsed]]
        values[:, ~is_parsed] = numbers.to_numpy(dtype=float, na_value=np.nan)
        if self.parsed_columns:
            table = _parse_columns(frame, list(self.parsed_columns))
            values[:, is_parsed] = encode_table(table, list(self.parsed_columns.values())).values
        if (np.abs(values) > MAX_MAGNITUDE).any():
            raise RiskSwarmError(
                "X contains infinity, or a number too large to be a measurement. Write NaN for a "
                "value that is not known."
            )
        return values


def _is_numeric(dtype: Any) -> bool:
    return pd.api.types.is_numeric_dtype(dtype) and not pd.api.types.is_complex_dtype(dtype)


def _parse_columns(frame: pd.DataFrame, positions: list[int]) -> Table:
    return convert_frame_to_table(
        frame.iloc[:, positions].set_axis([f"x{index}" for index in positions], axis=1),
        split_cells=False,
    )
