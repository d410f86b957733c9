"""Batch prediction output: counts, preview and CSV download."""

from pathlib import PurePath

import numpy as np
import pandas as pd
import streamlit as st

from core.formatting import format_count
from core.model import (
    ColumnMapping,
    RiskModel,
    generate_shift_findings,
    measure_shifts,
    score_table,
)
from core.reporting import (
    DISCLAIMER,
    describe_validation,
    escape_markdown,
    format_precise_percent,
    get_interval_caveat,
    make_scored_frame,
    render_csv,
    sanitize_file_name,
)
from pages.parts.external.state import PatientUpload, ScoredBatch
from pages.parts.external.table import read_upload, show_findings

PREVIEW_ROWS, PREVIEW_COLUMNS = 500, 60


def show_batch_result(model: RiskModel, upload: PatientUpload, mapping: ColumnMapping) -> None:
    table = read_upload(model, upload)

    def score_batch() -> ScoredBatch:
        scored = score_table(model, table, mapping)
        layout_notes = [note for note in table.findings if note.kind == "layout"]
        findings = [*generate_shift_findings(measure_shifts(model, table, mapping)), *layout_notes]
        return scored, make_scored_frame(table, scored), findings

    spinner_text = f"Scoring {table.row_count:,} patients"
    scored, frame, findings = upload.scored.get_or_compute(
        (model.id, mapping), score_batch, spinner_text
    )
    rejected_rows = frame[frame["risk"].isna()]
    show_findings(findings, warning_kinds={"unit_mismatch", "missing_predictor"})
    with st.container(horizontal=True):
        st.metric("Given a risk", f"{len(frame) - len(rejected_rows):,} of {len(frame):,}")
        st.metric(
            "At or above the threshold, "
            f"{escape_markdown(format_precise_percent(model.threshold))}",
            f"{np.sum(scored.risk >= model.threshold):,}",
        )
        st.metric("With unknown values", f"{len(scored.imputations):,}")
        st.metric("With a value to check", f"{len(scored.warnings.keys() - scored.errors):,}")
    if len(rejected_rows):
        st.warning(
            f"{format_count(len(rejected_rows), 'row')} got no risk. The warnings column says why.",
            icon=":material/warning:",
        )
    st.download_button(
        "Download the scored table",
        # The BOM tells Excel that the file is UTF-8.
        lambda: render_csv(frame).encode("utf-8-sig"),
        file_name=f"{sanitize_file_name(PurePath(table.name).stem)}-risks.csv",
        mime="text/csv",
        on_click="ignore",
        type="primary",
        icon=":material/download:",
    )
    _show_preview(
        rejected_rows
        if len(rejected_rows) and st.toggle("Show only the rows with no risk")
        else frame
    )
    if caveat := get_interval_caveat(model):
        st.caption(caveat)
    st.caption(f"{escape_markdown(describe_validation(model))} {DISCLAIMER}")


def _show_preview(frame: pd.DataFrame) -> None:
    inputs, results = frame.columns[:-4], frame.columns[-4:]
    preview = frame.head(PREVIEW_ROWS)[[*results, *inputs[:PREVIEW_COLUMNS]]]
    preview = preview.rename_axis("Line")
    preview[results[:3]] *= 100
    titles = {"risk": "Risk", "risk_low": "95% from", "risk_high": "95% to"}
    formats = {
        key: st.column_config.NumberColumn(title, format="%.1f%%") for key, title in titles.items()
    }
    warnings = st.column_config.TextColumn("Warnings", width="large")
    st.dataframe(preview, column_config=formats | {"warnings": warnings}, placeholder="")
    if len(frame) > PREVIEW_ROWS:
        st.caption(f"The first {PREVIEW_ROWS} of {len(frame):,} rows. The download has them all.")
