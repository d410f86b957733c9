"""The table in which the user confirms or changes each column's role."""

from collections.abc import Sequence
from copy import replace

import streamlit as st

from core.data import ROLE_LABELS, ColumnRole, Role, Table, assign_role, get_predictor_obstacle
from core.formatting import format_count, format_list
from core.model import StudySpec
from core.reporting import escape_markdown
from pages.parts.data.draft import StudyDraft
from pages.parts.data.editing import bind_spec_widget, update_cohort

PAGE_SIZE = 8
MAX_LISTED_NAMES = 10
COLUMN_WIDTHS = (3, 6, 3)
PREDICTION_TIMES = ("At the first visit", "At admission", "At diagnosis", "Before treatment")


def edit_roles(draft: StudyDraft, table: Table, roles: Sequence[ColumnRole]) -> None:
    st.header("What is known when the prediction is made?", anchor=False)
    columns = [column for column in roles if column.role != "outcome"]
    columns.sort(key=lambda column: -column.strength)
    key = f"{draft.widget_key}_{draft.spec.outcome.column}"
    time_cell, search_cell, filter_cell = st.columns([4, 5, 3], vertical_alignment="bottom")
    time = draft.spec.cohort.prediction_time
    time_cell.selectbox(
        "The prediction is made",
        list(dict.fromkeys([*PREDICTION_TIMES, *filter(None, [time])])),
        index=None,
        placeholder="Choose or type when",
        accept_new_options=True,
        help="This goes in the report. Give anything that is recorded after it the role “Known "
        "only later”, or the model will look better than it is.",
        **bind_spec_widget(f"prediction_time_{key}", time or None, _set_time, latest=True),
    )
    titles = {column.name: _get_title(table, column.name) for column in columns}
    if len(columns) > PAGE_SIZE:
        query = search_cell.text_input("Find a column", key=f"role_query_{key}").casefold().strip()
        is_filtered = filter_cell.toggle("Only those left out", key=f"role_filter_{key}")
        columns = [
            column
            for column in columns
            if query in f"{column.name} {titles[column.name]}".casefold()
            # A column that was just made a predictor stays in view.
            and not (is_filtered and column.role == column.proposed_role == "predictor")
        ]
        key = f"{key}_{query}_{is_filtered}"

    rows = st.container(key="roles", gap=None)
    page_count = -(-len(columns) // PAGE_SIZE)
    page = st.pagination(page_count, key=f"role_page_{key}_{page_count}") if page_count > 1 else 1
    with rows:
        if not columns:
            st.caption("No column matches.")
        else:
            headings = ("Column, strongest first", "Why this role is proposed", "Role")
            cells = st.container(key="role_headings").columns(COLUMN_WIDTHS)
            for cell, heading in zip(cells, headings, strict=True):
                cell.caption(heading)
        for index, column in enumerate(columns[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]):
            with st.container(key=f"role_row_{index}"):
                _edit_role(draft, table, column, titles[column.name])


def show_exclusions(table: Table, roles: Sequence[ColumnRole]) -> None:
    """Name the columns that are not predictors, wherever they are in the paged table."""
    parts = []
    for role, label in ROLE_LABELS.items():
        titles = [_get_title(table, column.name) for column in roles if column.role == role]
        if titles and role not in ("predictor", "outcome"):
            parts.append(f"{label}: {escape_markdown(format_list(titles, MAX_LISTED_NAMES))}.")
    if count := sum(column.role not in ("predictor", "outcome") for column in roles):
        verb = "is" if count == 1 else "are"
        st.markdown(f"**{format_count(count, 'column')} {verb} left out.** {' '.join(parts)}")


def _edit_role(draft: StudyDraft, table: Table, column: ColumnRole, title: str) -> None:
    name_cell, reason_cell, role_cell = st.columns(COLUMN_WIDTHS, vertical_alignment="center")
    name_cell.markdown(f"**{escape_markdown(title)}**")
    is_in_file = column.name in table.names
    obstacle = get_predictor_obstacle(table, column.name) if is_in_file else ""
    reason = escape_markdown(f"It {column.reason}. {obstacle}") if column.reason else ""
    if column.role != column.proposed_role:
        reason = f"Your choice. Proposed: {ROLE_LABELS[column.proposed_role].lower()}. {reason}"
    elif column.role != "predictor":
        reason = f":orange[:material/block:] {reason}"
    reason_cell.markdown(reason)
    unavailable = {"outcome", "predictor"} if obstacle else {"outcome"}

    def set_role(spec: StudySpec, role: Role) -> StudySpec:
        return replace(spec, cohort=assign_role(spec.cohort, column, role))

    role_cell.selectbox(
        f"Role of {escape_markdown(title)}",
        [role for role in ROLE_LABELS if role not in unavailable or role == column.role],
        format_func=ROLE_LABELS.__getitem__,
        label_visibility="collapsed",
        **bind_spec_widget(
            f"role_{draft.widget_key}_{column.name}", column.role, set_role, latest=True
        ),
    )


def _get_title(table: Table, name: str) -> str:
    """A derived column is not in `table`, and has no label."""
    index = table.name_index.find_index(name)
    return name if index is None else table.columns[index].title


def _set_time(spec: StudySpec, time: str | None) -> StudySpec:
    return update_cohort(spec, prediction_time=(time or "").strip())
