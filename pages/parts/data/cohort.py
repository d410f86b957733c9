"""Read-only views: table preview, Table 1, distributions and missing values."""

import numpy as np
import pandas as pd
import streamlit as st

from core.data import Cohort, Table, build_table_one
from core.formatting import format_quoted_list
from core.reporting import escape_markdown
from pages.parts import charts
lazy from core.reporting import plot_distribution, plot_missing_values

PREVIEW_ROWS = 100
PREVIEW_COLUMNS = 60
DEFAULT_CHART_COUNT = 6


def show_preview(table: Table) -> None:
    rows, columns = slice(PREVIEW_ROWS), slice(PREVIEW_COLUMNS)
    is_raw = st.toggle("Show the cells as written in the file")
    frame = table.get_raw_cells(rows, columns) if is_raw else table.to_frame(rows, columns)
    date_formats = {
        name: st.column_config.DateColumn(format="YYYY-MM-DD")
        for name in frame.select_dtypes("datetime").columns
    }
    st.dataframe(frame, hide_index=True, height=320, column_config=date_formats, placeholder="")
    st.caption(
        f"The first {len(frame):,} rows and {frame.shape[1]:,} columns, "
        + ("as written." if is_raw else "as RiskSwarm reads them. A blank is a missing value.")
    )
    if table.dialect.encoding and (words := table.matrix.vocabulary.find_non_ascii_texts(3)):
        description = f"Read as {table.dialect.encoding}, which gives {format_quoted_list(words)}."
        st.caption(
            f"{escape_markdown(description)} If that looks wrong, choose another text encoding "
            "under “How the file was read”."
        )


def show_table_one(cohort: Cohort) -> None:
    summary = build_table_one(cohort)
    frame = pd.DataFrame(summary.rows, columns=list(summary.headings))
    st.dataframe(frame, hide_index=True, height="content" if len(frame) < 30 else 600)
    omitted_note = (
        f" Another {summary.omitted_count:,} predictors are not listed."
        if summary.omitted_count
        else ""
    )
    st.caption(
        f"Percentages are of those with a value. IQR is the middle half of values.{omitted_note}"
    )


def show_distributions(cohort: Cohort) -> None:
    selected_indices = st.multiselect(
        "Predictors to draw",
        range(len(cohort.predictors)),
        default=range(min(DEFAULT_CHART_COUNT, len(cohort.predictors))),
        format_func=lambda index: cohort.predictors[index].title,
        max_selections=2 * DEFAULT_CHART_COUNT,
        select_all=False,
    )
    with st.grid(3, min_column_width=300, gap="medium"):
        for index in selected_indices:
            alt = f"{cohort.predictors[index].title}, with and without the event"
            charts.show_chart(plot_distribution(cohort, index), f"spread_{index}", alt=alt)


def show_missing_values(cohort: Cohort) -> None:
    incomplete_count = int(np.isnan(cohort.dataset.values).any(axis=1).sum())
    if not incomplete_count:
        st.markdown("No predictor has a missing value.")
        return
    st.markdown(
        f"{incomplete_count:,} of {cohort.row_count:,} rows lack a value. Colour marks the gaps."
    )
    charts.show_chart(plot_missing_values(cohort), "gaps", alt="Where values are missing")
