"""The sections of the Published methods page."""

import streamlit as st

from core.replication import PAPERS, Replication, get_default_results
from core.reporting import (
    DEMONSTRATION_NOTE,
    DISCREPANCY_NOTE,
    IN_SAMPLE_NOTE,
    describe_dataset,
    format_estimate,
    format_percent,
    format_points,
    group_by_dataset,
    make_variants_table,
)
from core.study import RECIPES
from pages.parts.evidence.blocks import show_table
from pages.parts.training import open_recipe


def show_overview(replication: Replication) -> None:
    results = get_default_results(replication)
    claims = [float(result.claim) / 100 for result in results if result.claim]
    accuracies = [result.nested.accuracy.estimate or 0 for result in results]
    baseline = replication.datasets["cleveland"].baseline.accuracy
    st.markdown(
        f"For heart disease the papers report an accuracy of {format_percent(min(claims))} to "
        f"{format_percent(max(claims))}. **On the Cleveland table our versions reach "
        f"{format_percent(min(accuracies))} to {format_percent(max(accuracies))}**, and plain "
        f"logistic regression {format_estimate(baseline, format_percent)}. {DISCREPANCY_NOTE}"
    )


@st.fragment
def show_systems(replication: Replication) -> None:
    names = [paper.short_name for paper in PAPERS.values()]
    tabs = st.tabs(names, key="published_tabs", on_change="rerun")
    for tab, recipe in zip(tabs, PAPERS, strict=True):
        if tab.open:
            with tab:
                _show_system(replication, recipe)


def _show_system(replication: Replication, recipe: str) -> None:
    paper = PAPERS[recipe]
    st.subheader(RECIPES[recipe].label, anchor=False)
    description, deviations = st.columns(2, gap="large")
    with description:
        st.markdown(f"**What it does**\n\n{paper.explanation}")
        st.caption(f"{paper.authors}, doi:{paper.doi}")
        st.markdown(f"**How the paper measures accuracy**\n\n{paper.protocol}")
        if st.button("Use this recipe on my data", key=f"use_{recipe}", type="primary"):
            open_recipe(recipe)
    bullets = "\n".join(f"- {deviation}" for deviation in paper.deviations)
    deviations.markdown(f"**Where we depart from the paper**\n\n{bullets}")

    results_by_dataset = group_by_dataset(replication, recipe)
    key = "cleveland"
    if len(results_by_dataset) > 1:
        key = st.segmented_control(
            "Table",
            list(results_by_dataset),
            default=key,
            required=True,
            format_func=lambda key: replication.datasets[key].label,
            key=f"table_{recipe}",
        )
    show_table(make_variants_table(replication.datasets[key], results_by_dataset[key]))
    notes = [describe_dataset(replication, key)]
    if not all(result.protocol_is_held_out for result in results_by_dataset[key]):
        notes.append(IN_SAMPLE_NOTE)
    st.caption("\n\n".join(notes))


def show_demonstrations(replication: Replication) -> None:
    st.markdown(DEMONSTRATION_NOTE)
    for start in range(0, len(replication.demonstrations), 2):
        pair = replication.demonstrations[start : start + 2]
        for column, item in zip(st.columns(2, border=True), pair, strict=False):
            column.markdown(f"**{item.title}** :orange-badge[Demonstration]")
            biased, unbiased = column.columns(2)
            biased.metric(item.biased_method, f"{format_points(item.biased_accuracy)}%")
            unbiased.metric(item.unbiased_method, f"{format_points(item.unbiased_accuracy)}%")
            column.caption(item.explanation)
