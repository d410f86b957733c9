"""Published methods page: reported and replicated accuracy of five systems."""

import streamlit as st

from core.replication import load_replication
from core.reporting import (
    IN_SAMPLE_NOTE,
    describe_budgets,
    make_summary_table,
    make_table_legend,
    plot_published_accuracy,
)
from pages.parts import charts, layout
from pages.parts.evidence.blocks import show_table
from pages.parts.published_view import show_demonstrations, show_overview, show_systems

layout.show_heading(
    "Published methods",
    "Five published systems, rebuilt from their papers and checked on patients they had not seen.",
)
replication = load_replication()

show_overview(replication)
charts.show_chart(
    plot_published_accuracy(replication),
    "published_claims",
    alt="Each system's published accuracy beside ours, with its interval.",
)
show_table(make_summary_table(replication))
st.caption(f"{IN_SAMPLE_NOTE}\n\n{make_table_legend(replication)}")

st.header("The systems", anchor=False)
show_systems(replication)

st.header("How the way of measuring can inflate accuracy", anchor=False)
show_demonstrations(replication)

st.header("Check these figures", anchor=False)
st.markdown(
    f"The command `{replication.command}` made every figure of ours on this page. `DIR` is a "
    "folder that holds UCI's kidney, liver and Pima diabetes files. "
    f"{describe_budgets(replication)}"
)
