"""Read SPSS, Stata and SAS files with their labels, measurement levels and missing codes."""

import codecs
import io
import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
lazy import pyreadstat

from ...errors import RiskSwarmError
from ...formatting import quote_text
from ..limits import check_shape
from ..parsing.cell_matrix import TEXT_TYPE
from ..parsing.cell_values import MAX_MAGNITUDE
from ..parsing.dates import format_duration
from ..parsing.numbers import format_shortest_number
from ..parsing.sheet import ColumnMetadata, Sheet, translate_read_errors
from .delimited import detect_encoding
from .typed import build_typed_sheet, convert_to_texts

READSTAT_FUNCTIONS = {
    "SPSS": "read_sav",
    "SPSS portable": "read_por",
    "Stata": "read_dta",
    "SAS": "read_sas7bdat",
    "SAS transport": "read_xport",
}
# By program: (display format, epoch, NumPy time unit, units per stored value). No epoch means a
# duration. pyreadstat's own conversion omits most of Stata's formats and fails on missing codes.
TIME_FORMATS: dict[str, list[tuple[str, str, str, float]]] = {
    "SPSS": [
        (r"[AEJS]?DATE|YMDHMS|MOYR|QYR|WKYR", "1582-10-14", "s", 1),
        (r"[DM]?TIME", "", "s", 1),
    ],
    "Stata": [
        (r"%-?t?d", "1960-01-01", "D", 1),
        (r"%-?t[cC]", "1960-01-01", "s", 0.001),
        (r"%-?tw", "1960-01-01", "D", 365.25 / 52),
        (r"%-?tm", "1960-01", "M", 1),
        (r"%-?tq", "1960-01", "M", 3),
        (r"%-?th", "1960-01", "M", 6),
    ],
    "SAS": [
        (r"DATETIME|DATEAMPM|MDYAMPM|NLDATM|(E|B|IS)8601D[TN]", "1960-01-01", "s", 1),
        (r"(NL|WEEK|WORD)?DAT[EX]|DDMMYY|MMDDYY|YYMM|MONYY|(E|B|IS)8601DA", "1960-01-01", "D", 1),
        (r"TIME|HHMM|TOD|(E|B|IS)8601TM", "", "s", 1),
    ],
}


def read_statistical_file(data: bytes, format_name: str, encoding: str | None) -> Sheet:
    reader = getattr(pyreadstat, READSTAT_FUNCTIONS[format_name])
    options: dict[str, Any] = {"disable_datetime_conversion": True}
    if format_name == "SPSS":  # Its missing codes are ordinary numbers that new files may hold too.
        options["user_missing"] = True
    with translate_read_errors(format_name):
        if format_name == "SAS transport":
            encoding = encoding or _detect_transport_encoding(data)
        if encoding and format_name != "SPSS portable":
            options["encoding"] = _get_codec_name(encoding)
        _, file_metadata = reader(io.BytesIO(data), metadataonly=True, **options)
        check_shape(file_metadata.number_rows or 0, file_metadata.number_columns)
        frame, file_metadata = reader(io.BytesIO(data), **options)
        columns = [
            _convert_column(str(name), values, file_metadata, format_name.split()[0])
            for name, values in frame.items()
        ]
        return build_typed_sheet(
            [texts for texts, _ in columns], [metadata for _, metadata in columns], format_name
        )


def _get_codec_name(encoding: str) -> str:
    try:
        return codecs.lookup(encoding).name.replace("_", "-")
    except LookupError as error:
        raise RiskSwarmError(f"There is no encoding {quote_text(encoding)}.") from error


def _detect_transport_encoding(data: bytes) -> str:
    """The format declares no encoding. Latin-1 yields its strings' bytes unchanged."""
    frame, file_metadata = pyreadstat.read_xport(
        io.BytesIO(data), encoding="latin1", disable_datetime_conversion=True
    )
    strings = frame.select_dtypes(exclude="number").to_numpy().ravel()
    text = "\n".join(map(str, [*file_metadata.column_labels, *pd.unique(strings)]))
    return detect_encoding(text.encode("latin1"))


def _convert_column(
    name: str, values: pd.Series, file_metadata: Any, program: str
) -> tuple[pa.Array, ColumnMetadata]:
    label = file_metadata.column_names_to_labels.get(name) or ""
    missing_codes, missing_range = [], None
    for span in file_metadata.missing_ranges.get(name, []):
        low, high = span["lo"], span["hi"]
        if isinstance(low, str) or low == high:
            missing_codes.append(low)
        else:
            missing_range = (max(-MAX_MAGNITUDE, low), min(MAX_MAGNITUDE, high))
            missing_codes += sorted(values[values.between(*missing_range)].unique())
    display_format = file_metadata.original_variable_types.get(name) or ""
    for pattern, epoch, time_unit, scale in TIME_FORMATS[program]:
        if re.match(pattern, display_format) and values.dtype.kind in "iuf":
            offsets = values.mask(values.isin(missing_codes)).to_numpy(float) * scale
            return _format_times(offsets, epoch, time_unit), ColumnMetadata(name, label=label)
    labels = file_metadata.variable_value_labels.get(name, {})
    return convert_to_texts(values), ColumnMetadata(
        name,
        label=label,
        value_labels={_format_code(code): str(text).strip() for code, text in labels.items()},
        missing_codes=tuple(map(_format_code, missing_codes)),
        missing_range=missing_range,
        is_nominal=file_metadata.variable_measure.get(name) == "nominal",
    )


def _format_times(offsets: np.ndarray, epoch: str, time_unit: str) -> pa.Array:
    is_present = np.abs(offsets) < 1e15
    counts = np.where(is_present, offsets, 0).round().astype(np.int64)
    if epoch:
        moments = np.datetime64(epoch) + counts.astype(f"timedelta64[{time_unit}]")
        texts = np.datetime_as_string(moments.astype("datetime64[s]"), unit="auto")
    else:
        texts = np.array([format_duration(count) for count in counts.tolist()], dtype=str)
    return pa.array(np.where(is_present, texts, ""), TEXT_TYPE)


def _format_code(value: str | float) -> str:
    return value.strip() if isinstance(value, str) else format_shortest_number(value)
