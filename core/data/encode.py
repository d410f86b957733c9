"""Encode new rows with a model's stored column schema instead of the inferred one."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from copy import replace
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from ..arrays import Floats
from ..errors import RiskSwarmError
from ..formatting import format_list, format_quoted_list, quote_text
from .column import Column, Component, Outcome
from .names import deduplicate_names, normalize_column_name
from .options import Correction, ReadOptions
from .parsing.categories import CategoryIndex, normalize_category, normalize_spelling
from .parsing.cell_matrix import TEXT_TYPE, ColumnCells, build_vocabulary
from .parsing.cell_values import ParseResult, ParseStatus, parse_cells, parse_float
from .parsing.codes import TOP_CODED_AGE
from .parsing.components import extract_component
from .parsing.dates import infer_date_order
from .parsing.decimal_marks import (
    detect_decimal_marks,
    find_ambiguous_marks,
    get_unique_mark,
    infer_decimal_mark,
    is_ambiguous_number,
)
from .parsing.diagnostics import format_valid_range
from .parsing.numbers import match_regex
from .parsing.sheet import ColumnMetadata
from .parsing.units import group_by_suffix
from .reader import convert_frame_to_table, read_file_bytes, read_table
from .table import Table

CONVENTION_COLUMN_COUNT = 200  # Leading columns used to infer the number format.
DAY_MONTH_PATTERN = r"^\d{1,2}[-/.] ?\d{1,2}[-/.]"


@dataclass(frozen=True)
class EncodedTable:
    values: Floats  # (rows, predictors), coded as in Dataset. A rejected value is NaN.
    notes: dict[int, list[str]]  # By row: values that were reinterpreted.
    errors: dict[int, list[str]]  # By row: reasons to reject the row.
    absent_predictors: tuple[str, ...]  # Predictors that the table lacks.
    sources: dict[str, str]  # Predictor -> the table's column.
    unknown_categories: dict[str, set[str]] = field(default_factory=dict)  # Texts, by predictor.


@dataclass(frozen=True)
class ColumnMatch:
    cells: ColumnCells
    column: Column | None  # As inferred from the new file; None for an empty, unnamed column.
    declared_codes: tuple[str, ...] = ()  # Missing codes from the file's metadata or a correction.


def read_patients(
    source: Path | str | bytes, name: str, predictors: Sequence[Column], saved_options: ReadOptions
) -> Table:
    """Read with `saved_options`, or with fallback options if those give fewer errors."""
    if not isinstance(source, bytes):
        name = name or Path(source).name
    data = read_file_bytes(source)
    saved_options = replace(saved_options, corrections={})  # Already in `predictors`.
    attempts = [saved_options, replace(saved_options, header_row=None, sheet=None), ReadOptions()]
    tables, errors = [], []
    for options in [o for position, o in enumerate(attempts) if o not in attempts[:position]]:
        try:
            tables.append(read_table(data, name, options, is_strict=False))
        except RiskSwarmError as error:
            errors.append(error)
    if not tables:
        raise errors[-1]

    def count_errors(table: Table) -> tuple[int, int]:
        encoded = encode_table(table, predictors)
        return len(encoded.absent_predictors), len(encoded.errors) + len(table.rejected_rows)

    return min(tables, key=count_errors) if len(tables) > 1 else tables[0]


def read_patient_frame(
    frame: pd.DataFrame, predictors: Sequence[Column], other_names: Iterable[str] = ()
) -> Table:
    """Parse `frame`; if it is wide, keep only what may match `predictors` or `other_names`."""
    required_keys = {
        normalize_column_name(name)
        for column in predictors
        for name in (column.name, column.label, column.component.source if column.component else "")
    } | set(map(normalize_column_name, other_names))
    names = deduplicate_names([str(name) for name in frame.columns])
    indices = [
        position
        for position, n in enumerate(names)
        if position < CONVENTION_COLUMN_COUNT
        or normalize_column_name(n) in required_keys
        or "]:" in n
    ]
    return convert_frame_to_table(
        frame.iloc[:, indices].set_axis([names[position] for position in indices], axis=1)
    )


def encode_table(
    table: Table,
    predictors: Sequence[Column],
    renames: Mapping[str, str] | None = None,
    impossible_as_missing: bool = False,
    recodings: Mapping[str, Mapping[str, str]] | None = None,
) -> EncodedTable:
    """`renames` maps predictor names to the table's column names, or to "" for none.

    `recodings` maps a predictor's values in the table to its categories, or to "" for missing.
    """
    matches = _match_columns(table, predictors, renames or {})
    detected_marks = {name: detect_decimal_marks(match.cells) for name, match in matches.items()}
    file_mark = get_unique_mark(
        detect_decimal_marks(table.get_cells(name))
        for name in table.names[:CONVENTION_COLUMN_COUNT]
        if table.get_column(name).kind != "text"
    )
    marks_changed = any(
        detected_marks.get(c.name, set()) - {*c.decimal} for c in predictors if c.decimal
    )
    values = np.full((table.row_count, len(predictors)), np.nan)
    notes: dict[int, list[str]] = defaultdict(list)
    errors: dict[int, list[str]] = defaultdict(list)
    unknown_categories = {}
    for index, column in enumerate(predictors):
        if column.name not in matches:
            continue
        match = matches[column.name]
        cells = match.cells
        decimal = _resolve_decimal_mark(table, match, column, file_mark, marks_changed)
        parsed = _parse_match(match, column, decimal or ".")
        if recodings and column.name in recodings:
            parsed = _apply_recoding(parsed, cells, column, recodings[column.name])
        status = parsed.status
        if column.kind == "category":
            unknown_categories[column.name] = {*cells.get_texts(status == ParseStatus.INVALID)}
        is_ambiguous = is_ambiguous_number(cells) & (decimal is None and column.kind == "number")
        if column.kind == "date" and not infer_date_order(cells.arrow_texts, column.date_order):
            is_ambiguous = match_regex(cells.arrow_texts, DAY_MONTH_PATTERN)
        values[:, index] = np.where(is_ambiguous, np.nan, parsed.values)[cells.inverse]
        flagged = np.flatnonzero(
            is_ambiguous | ~np.isin(status, [ParseStatus.VALUE, ParseStatus.MISSING])
        )
        messages = {
            position: _describe_status(
                column, text, None if is_ambiguous[position] else ParseStatus(status[position])
            )
            for position, text in zip(flagged.tolist(), cells.get_texts(flagged), strict=True)
        }
        is_rejected = is_ambiguous | (
            status
            > (ParseStatus.OUT_OF_RANGE if impossible_as_missing else ParseStatus.MISSING_CODE)
        )
        for row in np.flatnonzero(np.isin(cells.inverse, flagged)).tolist():
            position = cells.inverse[row]
            (errors if is_rejected[position] else notes)[row].append(messages[position])
    absent = tuple(column.name for column in predictors if column.name not in matches)
    source_names = {name: match.column.name for name, match in matches.items() if match.column}
    return EncodedTable(values, dict(notes), dict(errors), absent, source_names, unknown_categories)


def format_template_heading(column: Column) -> str:
    """Describe `column` in one heading, from which `encode_table` recovers its name."""
    if column.kind == "category":
        labels = {category: column.get_value_label(category) for category in column.categories}
        allowed = " / ".join(c if c == label else f"{c} = {label}" for c, label in labels.items())
    elif column.kind == "date" or column.date_order:
        allowed = "date as YYYY-MM-DD"
    else:
        allowed = f"number in {column.unit}" if column.unit else "number"
        for word, limit in (("from", column.valid_min), ("up to", column.valid_max)):
            allowed += "" if limit is None else f" {word} {limit:g}"
    return f"{column.label} [{column.name}]: {allowed}".lstrip()


def encode_outcome(
    table: Table, outcome: Outcome, renames: Mapping[str, str] | None = None
) -> Floats:
    """Return 1, 0 or NaN (missing) for each row. An unknown category raises an error."""
    column = outcome.column
    match = _match_columns(table, [column], renames or {}).get(column.name)
    if match is None:
        raise RiskSwarmError(f"The table has no column {quote_text(column.name)} for the outcome.")
    parsed = _parse_match(match, column, ".")
    if (unknown := parsed.status == ParseStatus.INVALID).any():
        raise RiskSwarmError(
            f"The outcome {quote_text(column.name)} has "
            f"{format_quoted_list(match.cells.get_texts(unknown))}, but the model knows only "
            f"{format_quoted_list(outcome.events)} as the event and "
            f"{format_quoted_list(outcome.non_events)} as no event."
        )
    is_event = np.isin(parsed.values, [column.categories.index(e) for e in outcome.events])
    return np.where(np.isnan(parsed.values), np.nan, is_event)[match.cells.inverse]


def _match_columns(
    table: Table, columns: Sequence[Column], renames: Mapping[str, str]
) -> dict[str, ColumnMatch]:
    index_by_position = {table.positions[index]: index for index in table.file_column_indices}
    required_names = {column.name for column in columns}
    template_headings = [(index, name) for index, name in enumerate(table.names) if "]:" in name]
    matches, readers = {}, defaultdict(list)
    for column in columns:
        component = column.component or None  # Set to None if the table has the part itself.
        if renames.get(column.name) == "":
            continue
        if column.name in renames:
            index: int | None = table.get_column_index(renames[column.name])
            if table.get_column(renames[column.name]).kind != "text":
                component = None
        elif table.has_header or (table.codebook and column.name in table.names):
            index = table.name_index.find_index(column.name)
            if index is None and column.label:
                index = table.name_index.find_index(column.label)
            if index is None:
                index = next((i for i, n in template_headings if f"[{column.name}]:" in n), None)
            # A normalized match must not take another predictor's exact match.
            if index is not None and table.names[index] in required_names - {column.name}:
                index = None
            if index is not None:
                component = None
            elif component:
                index = table.name_index.find_index(component.source)
        else:
            position = dict(column.headerless_indices).get(table.matrix.ids.shape[1])
            index = None if position is None else index_by_position.get(position)
            if position is not None and index is None:
                matches[column.name] = ColumnMatch(table.matrix.get_column_cells(position), None)
        if index is not None:
            matches[column.name] = _make_match(table, table.columns[index], component)
            if not component:
                readers[table.names[index]].append(column.name)
    for source, names in readers.items():
        if len(names) == 1:
            continue
        if any(name in renames for name in names):
            raise RiskSwarmError(
                f"The column {quote_text(source)} cannot be both {format_quoted_list(names)}."
            )
        for name in names:  # Ambiguous, as with equal labels.
            del matches[name]
    return matches


def _apply_recoding(
    parsed: ParseResult, cells: ColumnCells, column: Column, recoding: Mapping[str, str]
) -> ParseResult:
    if column.kind != "category":
        raise RiskSwarmError(f"{quote_text(column.name)} is not a category, so it has no codes.")
    index, results = CategoryIndex(column), {}
    for value, category in recoding.items():
        code = index.find_code(category) if category else np.nan
        if code is None:
            raise RiskSwarmError(
                f"{quote_text(column.name)} has no category {quote_text(category)}. It has "
                f"{format_quoted_list(column.categories, 20)}."
            )
        result = code, ParseStatus.VALUE if category else ParseStatus.MISSING
        results[normalize_spelling(value)] = result
        results.setdefault(normalize_category(value), result)
    values, status = parsed.values.copy(), parsed.status.copy()
    for position, text in enumerate(cells.texts):
        if found := results.get(normalize_spelling(text), results.get(normalize_category(text))):
            values[position], status[position] = found
    return ParseResult(values, status)


def _make_match(table: Table, column: Column, component: Component | None) -> ColumnMatch:
    cells = table.get_cells(column.name)
    if component:
        return ColumnMatch(extract_component(cells, component), Column(column.name, "text"))
    metadata = table.metadata.get(column.name, ColumnMetadata(""))
    correction = table.options.corrections.get(column.name, Correction())
    declared_codes = correction.missing_codes
    if declared_codes is None:
        declared_codes = metadata.missing_codes
        if column.kind == "number":
            declared_codes += tuple(c for c in column.missing_codes if c in metadata.value_labels)
    return ColumnMatch(cells, column, declared_codes)


def _resolve_decimal_mark(
    table: Table, match: ColumnMatch, column: Column, file_mark: str, marks_changed: bool
) -> str | None:
    """Use the training file's marks unless different marks are detected in this file."""
    correction = table.options.corrections.get(match.column.name) if match.column else None
    if correction and correction.decimal:
        return correction.decimal
    has_same_marks = find_ambiguous_marks(match.cells) <= {*column.decimal, column.thousands}
    if column.decimal and has_same_marks and not marks_changed:
        return column.decimal
    return infer_decimal_mark(match.cells, file_mark, table.dialect.separator)


def _parse_match(match: ColumnMatch, column: Column, decimal: str) -> ParseResult:
    cells, file_column = match.cells, match.column
    if file_column is None:
        return parse_cells(cells, column, decimal)
    # A declared missing code always applies; an inferred one only if the model has no such value.
    inferred_codes = [c for c in file_column.missing_codes if not _is_known_value(column, c)]
    codes = (*column.missing_codes, *match.declared_codes, *inferred_codes)
    column = replace(column, missing_codes=codes)
    if column.kind == "number":
        cells = _convert_percentages(cells, column, decimal)
    parsed = parse_cells(cells, column, decimal)
    if column.kind != "category" or not file_column.value_labels:
        return parsed
    # Files may assign different codes to one label, so labels take precedence over codes.
    index = CategoryIndex(column)
    by_label = {
        normalize_category(code): index.find_code_by_label(w)
        for code, w in file_column.value_labels.items()
    }
    if all(code is None for code in by_label.values()):
        return parsed
    values, status = parsed.values.copy(), parsed.status.copy()
    for position, text in enumerate(cells.texts):
        if (key := normalize_category(text)) in by_label:
            code = by_label[key]
            if code is not None:
                values[position], status[position] = code, ParseStatus.VALUE
            elif values[position] in by_label.values():
                values[position], status[position] = np.nan, ParseStatus.INVALID
    return ParseResult(values, status)


def _is_known_value(column: Column, text: str) -> bool:
    if text in ("0", *column.categories):
        return True
    low, high = column.observed_range or (0, 9)
    return column.kind == "number" and low <= parse_float(text) <= high


def _convert_percentages(cells: ColumnCells, column: Column, decimal: str) -> ColumnCells:
    """Read 45% as 0.45 if the model was trained on fractions."""
    is_percentage = group_by_suffix(cells).get("%")
    if is_percentage is None or column.unit == "%" or not column.observed_range:
        return cells
    numbers, (low, high) = cells.get_numbers(decimal), column.observed_range
    as_fraction, as_written = (
        np.abs(scaled - np.clip(scaled, low, high)).sum() / scale
        for scale in (0.01, 1)
        for scaled in [scale * numbers[is_percentage]]
    )
    if as_fraction >= as_written:
        return cells
    texts = [
        f"{number / 100:.15g}" if is_converted else text
        for text, number, is_converted in zip(cells.texts, numbers, is_percentage, strict=True)
    ]
    vocabulary, ids = build_vocabulary(pa.chunked_array([texts], TEXT_TYPE), stored_as_numbers=True)
    return replace(cells, vocabulary=vocabulary, ids=ids)


def _describe_status(column: Column, text: str, status: ParseStatus | None) -> str:
    prefix = f"{column.title}: {quote_text(text)}"
    if column.kind == "date":
        problem = "is not a date" if status else "could begin with the day or the month"
        return f"{prefix} {problem}; write it as YYYY-MM-DD"
    if status is None:
        return (
            f"{prefix} could have a decimal or a thousands mark; write it without thousands marks"
        )
    if status == ParseStatus.LIMIT:
        is_age = column.has_shifted_ages and parse_float(text) > TOP_CODED_AGE
        return f"{prefix} was read as {TOP_CODED_AGE if is_age else 'the limit itself'}"
    if status == ParseStatus.MISSING_CODE:
        return f"{prefix} was read as not known"
    if status == ParseStatus.OUT_OF_RANGE:
        return f"{prefix} is impossible ({format_valid_range(column)})"
    if column.kind == "category":
        labels = format_list(
            (column.get_value_label(category) for category in column.categories), 8
        )
        return f"{prefix} is not a category that the model knows ({labels})"
    return f"{prefix} is not a number" + (f" in {column.unit}" if column.unit else "")
