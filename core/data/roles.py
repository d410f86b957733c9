"""The role of a column: as the audit proposes it, and as the user assigns it."""

from collections.abc import Mapping
from copy import replace
from dataclasses import dataclass
from typing import Literal

from ..formatting import quote_text
from .cohort_spec import CohortDecisions, CohortSpec, StoredRole
from .finding import Finding

type Role = Literal["predictor", "outcome", "patient", "unused"] | StoredRole

ROLE_LABELS: Mapping[Role, str] = {
    "predictor": "Predictor",
    "later": "Known only later",
    "follow_up_time": "Follow-up time",
    "patient": "Patient",
    "site": "Site",
    "frequency": "Frequency",
    "unused": "Unused",
    "outcome": "Outcome",
}
POST_BASELINE_ROLES = ("later", "follow_up_time")
PREDICTOR_HINT = "To use it anyway, make it a predictor."


@dataclass(frozen=True)
class Proposal:
    """The audit's reason for keeping a column out of the predictors."""

    name: str
    role: Role
    kind: str  # Of its finding.
    reason: str  # A predicate, whose subject is the column.
    undo: str = PREDICTOR_HINT

    def to_finding(self, is_overridden: bool) -> Finding:
        description = f"{quote_text(self.name)} {self.reason}."
        if is_overridden:
            return make_override_finding(self.kind, (self.name,), description)
        action = f"It is left out of the predictors (role: {ROLE_LABELS[self.role].lower()})."
        return Finding(self.kind, (self.name,), f"{description} {action}", self.undo)


@dataclass(frozen=True)
class ColumnRole:
    name: str
    role: Role  # In effect.
    proposed_role: Role  # Independent of the user's assignment to this column.
    reason: str  # For `proposed_role`.
    strength: float  # Univariate AUC, for ordering only; 0 if it was not computed.


def make_override_finding(kind: str, names: tuple[str, ...], description: str) -> Finding:
    message = f"{description} You chose to use it as a predictor."
    return Finding(kind, names, message, "You can leave it out again.")


def get_assigned_roles(cohort_spec: CohortSpec) -> dict[str, Role]:
    """Later entries take precedence: a patient column may also be excluded, or kept."""
    assigned: dict[str, Role] = dict.fromkeys(cohort_spec.exclude, "unused")
    assigned |= cohort_spec.roles or {}
    if cohort_spec.patient_column:
        assigned[cohort_spec.patient_column] = "patient"
    assigned |= dict.fromkeys(cohort_spec.keep, "predictor")
    if cohort_spec.outcome:
        assigned[cohort_spec.outcome] = "outcome"
    return assigned


def clear_role(decisions: CohortDecisions, name: str) -> CohortDecisions:
    """Remove every decision on the column `name`, so that its proposed role applies."""

    def remove_name(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(other for other in names if other != name)

    return replace(
        decisions,
        excluded_features=remove_name(decisions.excluded_features),
        allowed_features=remove_name(decisions.allowed_features),
        forced_features=remove_name(decisions.forced_features),
        patient_column=None if decisions.patient_column == name else decisions.patient_column,
        roles={other: role for other, role in decisions.roles.items() if other != name},
    )


def assign_role(decisions: CohortDecisions, column: ColumnRole, role: Role) -> CohortDecisions:
    """Record `role` if it differs from the proposal. The outcome is set in `OutcomeSpec`."""
    name, decisions = column.name, clear_role(decisions, column.name)
    if role == "patient":
        return replace(decisions, patient_column=name)
    if role == "frequency":  # At most one column has this role.
        for other, other_role in decisions.roles.items():
            if other_role == role:
                decisions = clear_role(decisions, other)
    if role in (column.proposed_role, "outcome"):
        return decisions
    if role == "predictor":
        return replace(decisions, allowed_features=(*decisions.allowed_features, name))
    if role != "unused":
        return replace(decisions, roles=decisions.roles | {name: role})
    if column.proposed_role == "patient":  # An excluded identifier would still group the rows.
        decisions = replace(decisions, patient_column=decisions.patient_column or "")
    return replace(decisions, excluded_features=(*decisions.excluded_features, name))
