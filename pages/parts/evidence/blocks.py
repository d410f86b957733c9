"""Render report blocks, tables and interval estimates."""

from collections.abc import Mapping, Sequence

import streamlit as st

from core.evidence import Estimate
from core.reporting import (
    METRICS,
    NumberFormatter,
    ReportBlock,
    escape_html,
    escape_markdown,
    format_estimate,
    format_interval,
)
from pages.parts import charts


def show_blocks(blocks: Sequence[ReportBlock], key: str, column_count: int = 2) -> None:
    grid = st.grid(column_count, min_column_width=760 // column_count, gap="medium")
    for index, block in enumerate(blocks):
        with grid.container():
            show_block(block, f"{key}_{index}")


def show_block(block: ReportBlock, key: str) -> None:
    with st.container(gap=None):
        show_title(block)
        if block.figure is not None:
            # Reset the zoom when the title changes, or it could hide new data.
            block.figure.layout.uirevision = block.title
            charts.show_chart(block.figure, key, alt=f"{block.title}. {block.caption}")
    if block.rows:
        show_table(block.rows)
    if block.caption:
        st.caption(escape_markdown(block.caption))


def show_title(block: ReportBlock) -> None:
    st.markdown(f"**{escape_markdown(block.title)}**")


def show_table(rows: Sequence[Mapping[str, str]]) -> None:
    """Render `rows` as HTML: `st.table` parses each cell as Markdown, which is slow."""
    headings = "".join(f'<th scope="col">{escape_html(name)}</th>' for name in rows[0])
    lines = ("".join(f"<td>{escape_html(row[name])}</td>" for name in rows[0]) for row in rows)
    body = "".join(f"<tr>{line}</tr>" for line in lines)
    st.html(f'<table class="rows"><thead><tr>{headings}</tr></thead><tbody>{body}</tbody></table>')


def show_estimate(
    title: str, estimate: Estimate, formatter: NumberFormatter, description: str
) -> None:
    st.metric(
        title,
        escape_markdown(format_estimate(estimate, formatter)),
        delta_description=escape_markdown(f"95% interval {format_interval(estimate, formatter)}"),
        help=description,
    )


def show_metrics(metrics: Mapping[str, Estimate], names: Sequence[str]) -> None:
    for name in names:
        metric = METRICS[name]
        show_estimate(metric.name, metrics[name], metric.formatter, metric.description)
