"""A scored table as CSV: the input's cells, then each row's risk, interval and warnings."""

import csv
import io
from collections.abc import Callable

import numpy as np
import pandas as pd

from ...classifiers.chunking import generate_chunk_slices
from ...data.encode import format_template_heading
from ...data.parsing.numbers import format_shortest_number
from ...data.table import Table
from ...model.column_mapping import DEFAULT_MAPPING, ColumnMapping
from ...model.risk_model import RiskModel
from ...model.scoring import ScoringResult, score_table
from ..escaping import escape_csv_formula

RISK_DECIMALS = 6


def render_scored_csv(
    model: RiskModel, table: Table, mapping: ColumnMapping = DEFAULT_MAPPING
) -> str:
    return render_csv(make_scored_frame(table, score_table(model, table, mapping)))


def render_template_csv(model: RiskModel) -> str:
    return render_csv(pd.DataFrame(columns=[*map(format_template_heading, model.input_columns)]))


def make_scored_frame(table: Table, scored: ScoringResult) -> pd.DataFrame:
    """Indexed by line number in the input file."""
    results = pd.DataFrame(scored.to_columns())
    cells = table.raw_cells.reset_index(drop=True)
    # Input columns that collide with result columns get the prefix "input_".
    for name in results.columns.intersection(cells.columns):
        new_name = f"input_{name}"
        while new_name in cells.columns:
            new_name = f"input_{new_name}"
        cells = cells.rename(columns={name: new_name})
    frame = pd.concat([cells, results], axis=1).set_axis(pd.Index(table.lines))
    # Restore the rows that the reader skips, so that output rows align with the input.
    skipped_rows = {
        line: {"warnings": "No risk given. The row is empty."}
        for line in table.matrix.empty_lines
        if (table.header_row or 0) < line < table.lines[-1]
    }
    for line, texts, reason in table.rejected_rows:
        texts_by_position = dict(enumerate(texts))
        skipped_rows[line] = {
            name: texts_by_position.get(table.positions[index], "")
            for name, index in zip(cells.columns, table.file_column_indices, strict=True)
        } | {"warnings": f"No risk given. {reason}."}
    if not skipped_rows:
        return frame
    restored = pd.DataFrame(list(skipped_rows.values()), index=pd.Index(list(skipped_rows)))
    return pd.concat([frame, restored]).sort_index(kind="stable")


def render_parsed_csv(table: Table) -> str:
    """Return the table as parsed: numbers in full, ISO dates, and blanks for missing values."""
    frame = table.to_frame()
    for name in frame.select_dtypes("datetime").columns:
        frame[name] = frame[name].dt.strftime("%Y-%m-%d")
    return render_csv(frame, format_shortest_number)


def _format_risk(value: float) -> str:
    return str(round(value, RISK_DECIMALS))


def render_csv(frame: pd.DataFrame, format_number: Callable[[float], str] = _format_risk) -> str:
    def format_cell(cell: str | float) -> str:
        if not isinstance(cell, str):
            return format_number(cell)
        # Some readers end a row at a carriage return even within quotes.
        return escape_csv_formula(cell.replace("\r\n", "\n").replace("\r", "\n"))

    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(map(format_cell, frame.columns))
    for chunk in generate_chunk_slices(len(frame), frame.shape[1]):
        cells = frame.iloc[chunk].to_numpy(object)
        codes, uniques = pd.factorize(cells.ravel())
        formatted = np.array([*map(format_cell, uniques), ""], object)  # NaN has code -1.
        writer.writerows(formatted[codes].reshape(cells.shape).tolist())
    return buffer.getvalue()
