"""Parse a file or data frame into a Table, for the app, the command line and scoring."""

import hashlib
import re
from collections.abc import Iterator
from copy import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import RiskSwarmError
from ..formatting import format_count, format_line_numbers, format_quoted_list, quote_text
from .codebooks.matching import match_codebook
from .column import Column, Component
from .finding import Finding
from .formats.delimited import ENCODING_ERROR
from .formats.detection import read_sheet
from .formats.typed import read_frame
from .limits import check_file_size, check_shape
from .names import deduplicate_names, normalize_text
from .options import NO_HEADER, Correction, ReadOptions
from .parsing.cell_matrix import BLANK_ID, ColumnCells
from .parsing.cell_values import parse_cells
from .parsing.components import describe_component, extract_component, infer_components
from .parsing.diagnostics import CORRECTION_HINT, report_parse_findings
from .parsing.inference import infer_column, infer_conventions
from .parsing.sheet import ColumnMetadata, Sheet
from .parsing.sheet_layout import SheetLayout, detect_layout
from .table import Table

FILE_TYPES = (
    *("csv", "tsv", "txt", "tab", "dat", "data", "arff", "xlsx", "xlsm", "xls", "ods"),
    *("sav", "zsav", "por", "dta", "sas7bdat", "xpt", "parquet"),
)
MAX_HEADER_SYMBOLS = 5
DEFAULT_OPTIONS = ReadOptions()
NO_CORRECTION = Correction()


class _Source(NamedTuple):
    """A column before its schema is inferred."""

    position: int  # In the matrix.
    cells: ColumnCells
    metadata: ColumnMetadata
    component: Component | None = None


def read_table(
    source: Path | str | bytes,
    name: str = "",
    options: ReadOptions = DEFAULT_OPTIONS,
    *,
    is_strict: bool = True,
) -> Table:
    """Without `is_strict`, a row that does not fit the columns goes to `rejected_rows`."""
    if not isinstance(source, bytes):
        name = name or Path(source).name
    data = read_file_bytes(source)
    sha256 = hashlib.sha256(data).hexdigest()
    return _parse_sheet(read_sheet(data, options), name, sha256, options, is_strict=is_strict)


def convert_frame_to_table(
    frame: pd.DataFrame,
    name: str = "",
    options: ReadOptions = DEFAULT_OPTIONS,
    *,
    split_cells: bool = True,
) -> Table:
    sheet = read_frame(frame)
    digest = hashlib.sha256(repr(list(frame.columns)).encode() + sheet.matrix.ids.tobytes())
    digest.update(sheet.matrix.vocabulary.texts.buffers()[2] or b"")
    return _parse_sheet(sheet, name, digest.hexdigest(), options, split_cells=split_cells)


def read_file_bytes(source: Path | str | bytes) -> bytes:
    if not isinstance(source, bytes):
        path = Path(source)
        try:
            check_file_size(path.stat().st_size)
            source = path.read_bytes()
        except OSError as error:
            raise RiskSwarmError(f"Cannot read {path}: {error.strerror}.") from error
    check_file_size(len(source))
    return source


def _parse_sheet(
    sheet: Sheet,
    name: str,
    sha256: str,
    options: ReadOptions,
    *,
    is_strict: bool = True,
    split_cells: bool = True,
) -> Table:
    layout = detect_layout(sheet, options.header_row, is_strict)
    matrix = layout.matrix
    is_filled = (matrix.ids != BLANK_ID).any(axis=0)
    positions = [
        position
        for position, d in enumerate(layout.metadata)
        if is_filled[position] or normalize_text(d.name)
    ]
    if not positions:
        raise RiskSwarmError("The file is empty.")
    check_shape(len(matrix.ids), len(positions))
    raw_metadata = [layout.metadata[position] for position in positions]
    names = deduplicate_names([metadata.name for metadata in raw_metadata])
    metadata = [replace(d, name=name) for d, name in zip(raw_metadata, names, strict=True)]
    all_cells = [matrix.get_column_cells(position) for position in positions]
    has_header = layout.header_row != NO_HEADER
    sources = list(map(_Source, positions, all_cells, metadata, strict=True))
    components = _find_components(sources, options) if split_cells else {}
    conventions = infer_conventions(
        [source.cells for source in sources if source.metadata.name not in components],
        sheet.dialect.separator,
    )
    codebook, metadata = match_codebook(metadata, all_cells, has_header, conventions.decimal)
    findings = [
        *layout.findings,
        *_report_file_findings(sheet, layout, options, codebook is not None),
    ]
    sources = []
    for source in map(_Source, positions, all_cells, metadata, strict=True):
        if parts := components.get(source.metadata.name):
            sources += [source._replace(metadata=replace(source.metadata, kind="text")), *parts]
            findings.append(_make_split_finding(source, parts))
        else:
            sources.append(source)

    columns: list[Column] = []
    values = np.empty((len(matrix.ids), len(sources)), order="F")
    for index, (position, cells, column_metadata, component) in enumerate(sources):
        correction = options.corrections.get(column_metadata.name, NO_CORRECTION)
        column = infer_column(cells, column_metadata, correction, conventions)
        if component:
            column = replace(column, component=component)
        if not has_header:
            column = replace(column, headerless_indices=((matrix.ids.shape[1], position),))
        # Dates are parsed lazily; only their missingness is needed here.
        parse_as = replace(column, kind="text") if column.kind == "date" else column
        parsed = parse_cells(cells, parse_as, column.decimal)
        values[:, index] = parsed.values[cells.inverse]
        findings += report_parse_findings(cells, column, parsed, matrix.lines, correction)
        columns.append(column)
    if sheet.dialect.encoding == "cp1252" and not options.encoding:
        findings += _report_assumed_encoding(columns)
    return Table(
        name, sha256, options, sheet.dialect, layout.header_row, codebook, tuple(columns), values,
        tuple(findings), matrix, tuple(source.position for source in sources),
        {column.name: column for column in metadata}, layout.rejected_rows,
    )  # fmt: skip


def _find_components(sources: list[_Source], options: ReadOptions) -> dict[str, list[_Source]]:
    """Return the parts of each column that is to be split, by the column's name."""
    names = {source.metadata.name for source in sources}
    parts_by_name = {}
    for position, cells, metadata, _ in sources:
        correction = options.corrections.get(metadata.name, NO_CORRECTION)
        if correction.kind or metadata.kind:
            continue
        parts = [
            _Source(position, extract_component(cells, part), describe_component(part), part)
            for part in infer_components(cells, metadata.name)
        ]
        if parts and names.isdisjoint(part.metadata.name for part in parts):
            parts_by_name[metadata.name] = parts
    return parts_by_name


def _make_split_finding(source: _Source, parts: list[_Source]) -> Finding:
    name = source.metadata.name
    return Finding(
        "split_column",
        (name,),
        f"{quote_text(name)} holds several values in a cell, and was split into "
        f"{format_count(len(parts), 'column')}. It is left out in favour of those.",
        f"To read it whole, change its kind {CORRECTION_HINT}.",
    )


def _report_assumed_encoding(columns: list[Column]) -> Iterator[Finding]:
    """Nearly any bytes are valid Windows-1252, so only the user can confirm that encoding."""
    header = "".join(column.name for column in columns)
    non_ascii_count = sum(not character.isascii() for character in header)
    if non_ascii_count > max(MAX_HEADER_SYMBOLS, len(re.findall("[A-Za-z]", header))):
        raise RiskSwarmError(ENCODING_ERROR)
    examples = [
        (column.name, text)
        for column in columns
        for text in (column.name, column.unit, *column.categories)
        if not text.isascii()
    ][:3]
    if examples:
        yield Finding(
            "encoding",
            tuple(dict(examples)),
            "The text was read as Windows-1252 (cp1252), which gives "
            f"{format_quoted_list(text for _, text in examples)}.",
            "If that looks wrong, choose another text encoding under “How the file was read”.",
        )


def _report_file_findings(
    sheet: Sheet, layout: SheetLayout, options: ReadOptions, has_codebook: bool
) -> Iterator[Finding]:
    hidden_lines = np.intersect1d(sheet.hidden_lines, layout.matrix.lines).astype(int)
    if len(hidden_lines):
        message = (
            f"The sheet hides or filters out {format_count(len(hidden_lines), 'row')} "
            f"({format_line_numbers(hidden_lines)}). Hidden rows are read like the others."
        )
        yield Finding("layout", (), message, "Delete them if they are not part of the cohort.")
    skipped_sheets = {sheet.dialect.sheet, *sheet.hidden_sheets}
    others = [name for name in sheet.dialect.sheets if name not in skipped_sheets]
    if others and options.sheet is None:
        message = (
            f"Read the largest sheet, {quote_text(sheet.dialect.sheet)}, not "
            f"{format_quoted_list(others)}."
        )
        yield Finding("layout", (), message, "Choose another under “How the file was read”.")
    if layout.header_row == NO_HEADER and options.header_row is None and not has_codebook:
        message = "The first row holds values, not names, so the columns are numbered."
        yield Finding("layout", (), message, "Set the header row under “How the file was read”.")
    names = [normalize_text(metadata.name) for metadata in layout.metadata if metadata.name]
    repeated = pd.Index(names)[pd.Index(names).duplicated()].unique()
    if len(repeated):
        message = (
            f"Several columns are called {format_quoted_list(repeated)}. The later ones are "
            "numbered."
        )
        yield Finding("layout", (), message, "Rename them in the file.")
