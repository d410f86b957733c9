"""Build a study's rows and predictors from a table, a CohortSpec and the audit."""

from copy import replace
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec import UNSET
from msgspec.structs import asdict

from ..arrays import Floats, Ints
from ..errors import RiskSwarmError
from ..formatting import format_count, format_quoted_list, quote_text
from .audit.case_control import find_case_control_design
from .audit.event_rows import merge_event_rows
from .audit.table_audit import TableAudit, audit_table
from .cohort_spec import CohortSpec
from .column import Column, Outcome
from .dataset import Dataset
from .derivation import derive_columns
from .eligibility import select_eligible_rows
from .finding import Finding
from .outcome import define_outcome, parse_outcome_column
from .predictors import convert_to_predictor
from .roles import ROLE_LABELS, ColumnRole
from .sample_size import SampleSize, assess_sample_size
from .table import Table
from .target import Target, make_target

# One per validation fold.
MIN_PATIENTS_PER_CLASS = 5


@dataclass(frozen=True, eq=False)
class Cohort:
    table: Table
    cohort_spec: CohortSpec
    outcome: Outcome
    predictors: tuple[Column, ...]
    dataset: Dataset  # A row that repeats an earlier one has weight 0.
    row_indices: Ints  # Each row's index in the table.
    findings: tuple[Finding, ...]
    excluded: dict[str, str]  # Column -> finding kind, or "excluded" by the user.
    patient_column: str | None  # The patient identifier.
    duplicate_count: int  # Rows that repeat an earlier one, whether removed or not.
    sample_size: SampleSize
    roles: tuple[ColumnRole, ...]  # One per column of the table.
    unlabeled_count: int  # Table rows without an outcome.
    unavailable_names: frozenset[str]  # As in TableAudit.

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.predictors)

    @property
    def target(self) -> Target:
        return self.dataset.target

    @property
    def row_count(self) -> int:
        return len(self.target)

    @property
    def event_count(self) -> int:
        return int(self.target.is_event.sum())


def define_cohort_table(table: Table, cohort_spec: CohortSpec | None) -> Table:
    """Merge event rows, add derived columns and drop ineligible rows. This is idempotent."""
    cohort_spec = cohort_spec or CohortSpec("")
    return _apply_expressions(merge_event_rows(table, cohort_spec), cohort_spec)


def _apply_expressions(table: Table, cohort_spec: CohortSpec) -> Table:
    if cohort_spec.derived:
        table = derive_columns(table, cohort_spec.derived)
    return select_eligible_rows(table, cohort_spec.eligibility or ())


def build_cohort(table: Table, cohort_spec: CohortSpec) -> Cohort:
    cohort = build_validation_cohort(merge_event_rows(table, cohort_spec), cohort_spec)
    if not cohort.predictors:
        reasons = (
            f": {format_quoted_list(cohort.excluded)} had to be left out" if cohort.excluded else ""
        )
        raise RiskSwarmError(f"No column is left to predict from{reasons}.")
    return cohort


def build_validation_cohort(table: Table, cohort_spec: CohortSpec) -> Cohort:
    """Build a cohort that may have no predictors: a fitted model defines its own.

    Event rows are not merged here, because the caller has already scored the rows of `table`.
    """
    table = _apply_expressions(table, cohort_spec)
    cohort = _assemble_cohort(table, _resolve_column_names(table, cohort_spec))
    for value, phrase in [(1, "had the event"), (0, "did not have the event")]:
        patient_count = len(np.unique(cohort.dataset.groups[cohort.target.is_event == value]))
        if patient_count < MIN_PATIENTS_PER_CLASS:
            raise RiskSwarmError(
                f"Too few {'events' if value else 'patients without the event'}: only "
                f"{format_count(patient_count, 'patient')} {phrase} ({cohort.outcome.label}). At "
                f"least {MIN_PATIENTS_PER_CLASS} are needed to check a model, and far more for a "
                "good one."
            )
    return cohort


def _resolve_column_names(table: Table, cohort_spec: CohortSpec) -> CohortSpec:
    def resolve_name(name: str) -> str:
        return name and table.get_column(name).name

    outcome = resolve_name(cohort_spec.outcome)
    exclude = tuple(map(resolve_name, cohort_spec.exclude))
    keep = tuple(map(resolve_name, cohort_spec.keep))
    patient_column = cohort_spec.patient_column and resolve_name(cohort_spec.patient_column)
    roles = {resolve_name(name): role for name, role in (cohort_spec.roles or {}).items()}
    if outcome and outcome in (*keep, patient_column, *roles):
        raise RiskSwarmError(f"{quote_text(outcome)} is the outcome, so it can be nothing else.")
    if conflicts := sorted(set(keep) & set(exclude)):
        raise RiskSwarmError(f"{format_quoted_list(conflicts)} cannot be both kept and excluded.")
    for name, role in roles.items():
        if name in (*keep, patient_column):
            raise RiskSwarmError(
                f"{quote_text(name)} has the role “{ROLE_LABELS[role].lower()}”, so it cannot also "
                "be a predictor or the patient."
            )
    if len(frequencies := [name for name, role in roles.items() if role == "frequency"]) > 1:
        raise RiskSwarmError(f"Only one of {format_quoted_list(frequencies)} can be the frequency.")
    return replace(
        cohort_spec,
        outcome=outcome,
        exclude=exclude,
        keep=keep,
        patient_column=patient_column,
        roles=roles or UNSET,
    )


def _assemble_cohort(table: Table, cohort_spec: CohortSpec) -> Cohort:
    outcome, is_event = define_outcome(table, cohort_spec)
    audit = _audit_labeled_rows(table, cohort_spec, is_event, has_two_classes=True)
    y = is_event[audit.row_indices].astype(np.intp)
    audit = _audit_sampling(audit, table, cohort_spec, outcome, y)
    names = audit.predictor_names
    predictors, values = [], np.empty((len(y), len(names)))
    for index, name in enumerate(names):
        column, all_values = convert_to_predictor(table, name, outcome.column)
        predictors.append(column)
        values[:, index] = all_values[audit.row_indices]
    is_category = np.array([column.kind == "category" for column in predictors], dtype=bool)
    target = make_target(y, ~audit.is_duplicate)
    sample_size = assess_sample_size(
        patient_count=int(audit.groups.max()) + 1,
        prevalence=target.event_rate,
        parameter_count=max(1, sum(max(1, len(column.categories) - 1) for column in predictors)),
    )
    findings = audit.findings
    if not sample_size.is_sufficient:
        findings += (Finding("small_sample", (), sample_size.message, sample_size.advice),)
    dataset = Dataset(values, target, audit.groups, is_category)
    return Cohort(
        table,
        cohort_spec,
        outcome,
        tuple(predictors),
        dataset,
        audit.row_indices,
        findings,
        audit.excluded,
        audit.patient_column,
        audit.duplicate_count,
        sample_size,
        audit.roles,
        int(np.isnan(is_event).sum()),
        audit.unavailable_names,
    )


def _audit_sampling(
    audit: TableAudit, table: Table, cohort_spec: CohortSpec, outcome: Outcome, y: Ints
) -> TableAudit:
    """Add the case-control finding, and exclude its matched-set column."""
    is_distinct = ~audit.is_duplicate
    finding = find_case_control_design(
        table, outcome, audit.row_indices[is_distinct], y[is_distinct] == 1
    )
    if finding is None:
        return audit
    excluded = {name: finding.kind for name in finding.columns[1:] if name not in cohort_spec.keep}
    return replace(
        audit,
        roles=tuple(
            _mark_matched_sets(column, cohort_spec)
            if column.name in finding.columns[1:]
            else column
            for column in audit.roles
        ),
        excluded=excluded | audit.excluded,
        findings=(finding, *audit.findings),
    )


def _mark_matched_sets(column: ColumnRole, cohort_spec: CohortSpec) -> ColumnRole:
    if column.proposed_role == "patient":
        return column
    is_unassigned = column.role == "predictor" and column.name not in cohort_spec.keep
    role = "unused" if is_unassigned else column.role
    return ColumnRole(column.name, role, "unused", "groups each case with its controls", 0)


def _audit_labeled_rows(
    table: Table, cohort_spec: CohortSpec, codes: Floats, has_two_classes: bool
) -> TableAudit:
    rows = np.flatnonzero(~np.isnan(codes))
    if not len(rows):
        raise RiskSwarmError(f"The outcome {quote_text(cohort_spec.outcome)} is empty.")
    audit = audit_table(
        table, cohort_spec, rows, codes[rows].astype(np.intp) if has_two_classes else None
    )
    if len(rows) == table.row_count:
        return audit
    message = (
        f"Left out {format_count(table.row_count - len(rows), 'row')} whose outcome is blank or "
        "not known. They are not counted as patients without the event."
    )
    finding = Finding("missing_outcome", (cohort_spec.outcome,), message, "Fill it in in the file.")
    return replace(audit, findings=(finding, *audit.findings))


def inspect_table(table: Table, cohort_spec: CohortSpec | None = None) -> dict[str, Any]:
    """Return the parsed schema and audit findings. The outcome and events are optional."""
    table, event_count = define_cohort_table(table, cohort_spec), None
    cohort_spec = _resolve_column_names(table, cohort_spec or CohortSpec(""))
    if cohort_spec.outcome and cohort_spec.events:
        cohort = _assemble_cohort(table, cohort_spec)
        event_count, groups = cohort.event_count, cohort.dataset.groups
        roles, findings = cohort.roles, cohort.findings
    else:
        audit = preview_audit(table, cohort_spec)
        groups, roles, findings = audit.groups, audit.roles, audit.findings
    missing = np.isnan(table.values).sum(axis=0).tolist()
    return {
        "rows": table.row_count,
        "patients": int(groups.max()) + 1,
        "events": event_count,
        "columns": [
            {
                "name": column.name,
                "kind": column.kind,
                "missing": count,
                "used": role.role == "predictor",
                "role": role.role,
                "label": column.label,
                "unit": column.unit,
                "categories": list(column.categories),
            }
            for column, role, count in zip(table.columns, roles, missing, strict=True)
        ],
        "findings": [
            asdict(finding)
            | {
                "columns": list(finding.columns),
                "message": f"{finding.message} {finding.undo}".strip(),
            }
            for finding in findings
        ],
    }


def preview_audit(table: Table, cohort_spec: CohortSpec | None) -> TableAudit:
    """Run the audit checks that do not require the event values."""
    table = define_cohort_table(table, cohort_spec)
    cohort_spec = _resolve_column_names(table, cohort_spec or CohortSpec(""))
    if not cohort_spec.outcome:
        return audit_table(table, cohort_spec, np.arange(table.row_count), None)
    column, codes = parse_outcome_column(table, cohort_spec.outcome)
    return _audit_labeled_rows(
        table, cohort_spec, codes, has_two_classes=len(column.categories) == 2
    )
