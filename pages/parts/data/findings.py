"""Audit findings, other than the roles that they propose."""

from functools import partial

import streamlit as st

from core.data import Finding
from core.reporting import escape_markdown
from pages.parts.data.draft import AuditResult, StudyDraft
from pages.parts.data.editing import (
    edit_spec,
    update_cohort,
)

# In display order, by decreasing impact on results.
FINDING_TITLES = {
    "later_rule": "Selected by later events",
    "ambiguous": "Needs your answer",
    "mixed_units": "Mixed units",
    "case_control": "Cases and controls",
    "duplicate_rows": "Copied rows",
    "repeated_patients": "Several rows for one patient",
    "ungrouped": "One row for each patient",
    "merged_rows": "Event rows merged",
    "frequency": "Rows stand for several patients",
    "eligibility": "Eligibility",
    "undefined_values": "Cannot be calculated",
    "missing_outcome": "No outcome",
    "suspect_values": "Please check",
    "zero_as_missing": "Zeros read as missing",
    "missing_code": "Codes read as missing",
    "implausible_values": "Impossible values",
    "unreadable_values": "Not numbers",
    "small_sample": "Small sample",
    "informative_missingness": "Telling gaps",
    "split_column": "Split into parts",
    "converted_values": "Values converted",
    "detection_limit": "Detection limits",
    "nearly_empty": "Nearly empty",
    "constant": "Never varies",
    "mostly_missing": "Mostly missing",
    "rare_categories": "Rare categories",
    "spelling": "Spellings merged",
    "encoding": "Text encoding",
    "layout": "Reading the file",
}
WARNING_KINDS = (
    "later_rule",
    "ambiguous",
    "mixed_units",
    "duplicate_rows",
    "repeated_patients",
    "suspect_values",
)
# The roles table shows these.
ROLE_KINDS = ("leak", "derived_from_outcome", "identifier", "date")
_UNGROUPED_FINDING = Finding("ungrouped", (), "You said that every row is a different patient.")
MAX_EXPANDED_FINDINGS = 8
MAX_COLLAPSED_FINDINGS = 60


def show_findings(draft: StudyDraft, audit: AuditResult) -> None:
    st.header("What the check found", anchor=False)
    findings = [finding for finding in audit.findings if finding.kind not in ROLE_KINDS]
    if draft.spec.cohort.patient_column == "":
        findings.append(_UNGROUPED_FINDING)
    findings.sort(key=lambda f: [*FINDING_TITLES, f.kind].index(f.kind))
    if not findings:
        st.markdown("Nothing else that needs your attention.")
    if not draft.spec.outcome.column:
        st.caption("Once you choose the outcome, columns that give it away are looked for too.")
    for index, finding in enumerate(findings[:MAX_EXPANDED_FINDINGS]):
        _show_finding(draft, finding, index)
    if collapsed := findings[MAX_EXPANDED_FINDINGS:]:
        with st.expander(f"{len(collapsed):,} more"):
            for index, finding in enumerate(
                collapsed[:MAX_COLLAPSED_FINDINGS], start=MAX_EXPANDED_FINDINGS
            ):
                _show_finding(draft, finding, index)
            if collapsed[MAX_COLLAPSED_FINDINGS:]:
                st.dataframe({"Finding": [f.message for f in collapsed[MAX_COLLAPSED_FINDINGS:]]})


def _show_finding(draft: StudyDraft, finding: Finding, index: int) -> None:
    title, text, action = st.container(border=True).columns([2, 7, 2], vertical_alignment="center")
    icon = (
        ":orange[:material/warning:]" if finding.kind in WARNING_KINDS else ":gray[:material/info:]"
    )
    title.markdown(f"{icon} **{FINDING_TITLES.get(finding.kind, 'Note')}**")
    text.markdown(f"{escape_markdown(finding.message)} {escape_markdown(finding.undo)}")
    decisions = draft.spec.cohort
    if finding.kind == "duplicate_rows":
        label = "Put them back" if decisions.remove_duplicates else "Remove the copies"
        edit = partial(update_cohort, remove_duplicates=not decisions.remove_duplicates)
    elif finding.kind == "repeated_patients":
        label, edit = "They are different patients", partial(update_cohort, patient_column="")
    elif finding == _UNGROUPED_FINDING:
        label, edit = "Look for repeats", partial(update_cohort, patient_column=None)
    else:
        return
    on_click = partial(edit_spec, edit, latest=True)
    action.button(label, key=f"finding_{index}", on_click=on_click, width="stretch")
