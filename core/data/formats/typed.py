"""Read formats with an embedded schema: Parquet and data frames."""

import io
from collections.abc import Sequence
from copy import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
lazy from pyarrow import parquet

from ..limits import check_shape, check_unpacked_size
from ..parsing.cell_matrix import TEXT_TYPE, CellMatrix, build_vocabulary
from ..parsing.dates import format_duration
from ..parsing.sheet import ColumnMetadata, Dialect, Sheet, translate_read_errors


def read_parquet(data: bytes) -> Sheet:
    with translate_read_errors("Parquet"):
        file = parquet.ParquetFile(io.BytesIO(data))
        file_metadata = file.metadata
        check_shape(file_metadata.num_rows, file_metadata.num_columns)
        groups = map(file_metadata.row_group, range(file_metadata.num_row_groups))
        check_unpacked_size(sum(group.total_byte_size for group in groups))
        frame = file.read().to_pandas()
        named_index = [name for name in frame.index.names if name and name not in frame]
        sheet = read_frame(frame.reset_index(named_index) if named_index else frame, "Parquet")
    # As in a CSV file, 0 and 1 may be categories.
    relaxed = (replace(d, kind=None) if d.kind == "number" else d for d in sheet.metadata or ())
    return replace(sheet, metadata=tuple(relaxed))


def read_frame(frame: pd.DataFrame, format_name: str = "data frame") -> Sheet:
    check_shape(*frame.shape)
    metadata, columns = [], []
    for name, values in frame.items():
        is_category = isinstance(values.dtype, pd.CategoricalDtype)
        is_number = values.dtype.kind in "iuf"
        metadata.append(
            ColumnMetadata(
                str(name), "category" if is_category else "number" if is_number else None
            )
        )
        columns.append(convert_to_texts(values))
    return build_typed_sheet(columns, metadata, format_name)


def convert_to_texts(values: pd.Series) -> pa.Array:
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "iuf":
        return pc.cast(pa.array(values.to_numpy(), from_pandas=True), TEXT_TYPE).fill_null("")
    if values.dtype.kind == "m":
        values = values.dt.total_seconds().map(format_duration, na_action="ignore")
    texts = pa.array(values.astype("str"), TEXT_TYPE, from_pandas=True).fill_null("")
    return texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts


def build_typed_sheet(
    columns: Sequence[pa.Array], metadata: Sequence[ColumnMetadata], format_name: str
) -> Sheet:
    row_count = len(columns[0]) if columns else 0
    check_shape(row_count, len(columns))
    vocabulary, flat_ids = build_vocabulary(
        pa.chunked_array(columns, TEXT_TYPE), stored_as_numbers=True
    )
    ids = flat_ids.reshape(len(columns), row_count).T
    matrix = CellMatrix(
        vocabulary, ids, np.arange(1, row_count + 1), np.full(row_count, len(columns))
    )
    return Sheet(matrix, Dialect(format_name), tuple(metadata))
