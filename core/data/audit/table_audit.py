"""Run every audit check to determine each column's role and the row groups."""

from collections.abc import Iterable
from copy import replace
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...arrays import Bools, Floats, Ints
from ...formatting import format_count, quote_text
from ..cohort_spec import CohortSpec
from ..column import Column
from ..finding import EXCLUDING_KINDS, Finding
from ..predictors import get_predictor_obstacle
from ..roles import (
    POST_BASELINE_ROLES,
    ColumnRole,
    Proposal,
    Role,
    get_assigned_roles,
    make_override_finding,
)
from ..table import Table
from .derived_leakage import (
    find_later_dates,
    find_later_rules,
    propose_derived_columns,
    propose_outcome_sources,
)
from .duplicates import find_duplicates
from .frequency import expand_rows, propose_frequency
from .identifiers import make_row_keys, propose_identifiers, propose_random_codes
from .leakage import UNDO_HINT, ScreenedColumn, propose_leaks
from .patients import PatientFinder, merge_groups
from .quality import audit_missingness, audit_values, find_uninformative_columns

# The reasons for findings that are written elsewhere and may name several columns.
_REASONS = {
    "ambiguous": "has numbers whose decimal mark is not known",
    "mixed_units": "may mix two units",
    "split_column": "was split into other columns",
    "nearly_empty": "is empty or nearly empty",
    "constant": "is the same for every patient who has a value",
}
_PATIENT_REASON = "names the patient: rows with the same value are one patient's"


@dataclass(frozen=True)
class TableAudit:
    roles: tuple[ColumnRole, ...]  # One per column of the table.
    excluded: dict[str, str]  # Column -> finding kind, or "excluded" by the user.
    row_indices: Ints  # Table rows in the cohort. A frequency repeats its row.
    groups: Ints
    is_duplicate: Bools  # Whether each row repeats an earlier one.
    patient_column: str | None
    duplicate_count: int  # Rows after the first of each set, whether removed or not.
    findings: tuple[Finding, ...]
    # Columns in expressions that cannot be asked of a new patient.
    unavailable_names: frozenset[str]

    @property
    def predictor_names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.roles if column.role == "predictor")


def audit_table(
    table: Table, cohort_spec: CohortSpec | None, rows: Ints, y: Ints | None
) -> TableAudit:
    """`rows` indexes the rows with an outcome; `y` is None unless that outcome is binary.

    The names in `cohort_spec` must be exact.
    """
    return _Auditor(table, cohort_spec or CohortSpec("")).run_checks(rows, y)


class _Auditor:
    """A column's first proposal stands, and the user's assignment overrides it."""

    def __init__(self, table: Table, cohort_spec: CohortSpec) -> None:
        self.table, self.cohort_spec = table, cohort_spec
        self.assigned = get_assigned_roles(cohort_spec)
        self.proposals: dict[str, Proposal] = {}
        self.findings = [note for note in table.findings if note.kind not in EXCLUDING_KINDS]
        self.patient_column = cohort_spec.patient_column or None

    def run_checks(self, rows: Ints, y: Ints | None) -> TableAudit:
        table = self.table
        self._add_merge_proposals()
        self._add_proposals(propose_identifiers(table))
        clinical_names = self._list_unproposed_names(exclude_role="patient")
        self._add_findings(note for note in table.findings if note.kind in EXCLUDING_KINDS)

        if frequency_name := self._find_frequency_column(clinical_names):
            positions = expand_rows(table, frequency_name, rows)
            rows, y = rows[positions], None if y is None else y[positions]
            keys = self._get_declared_keys()
            groups = np.arange(len(rows)) if keys is None else keys[rows]
            is_first = np.ones(len(rows), dtype=bool)
        else:
            groups, is_first = self._group_rows(clinical_names, rows, y)

        # Duplicates would inflate significance, so the checks use unique rows only.
        unique_rows, y_unique = rows[is_first], None if y is None else y[is_first]
        screened = {} if y_unique is None else self._screen_columns(unique_rows, y_unique)
        unavailable_names = self._audit_expressions(unique_rows, y_unique)
        names = [name for name in self._list_unproposed_names() if name not in self.assigned]
        self._add_findings(find_uninformative_columns(*self._take_columns(names, unique_rows)))
        roles = tuple(self._describe_role(name, screened.get(name)) for name in table.names)
        names = [column.name for column in roles if column.role == "predictor"]
        columns, values = self._take_columns(names, unique_rows)
        self.findings += audit_missingness(columns, values, y_unique)
        self.findings += audit_values(columns, values)

        retained = is_first if self.cohort_spec.remove_duplicates else slice(None)
        return TableAudit(
            roles,
            {
                column.name: self._get_exclusion_kind(column.name)
                for column in roles
                if column.role not in ("predictor", "outcome")
            },
            rows[retained],
            pd.factorize(groups[retained])[0],
            ~is_first[retained],
            self.patient_column,
            int((~is_first).sum()),
            tuple(self.findings),
            unavailable_names,
        )

    def _add_proposals(self, proposals: Iterable[Proposal], *, overwrite: bool = False) -> None:
        for proposal in proposals:
            assigned = self.assigned.get(name := proposal.name)
            previous = self.proposals.get(name)
            if assigned == "outcome" or (previous and not overwrite):
                continue
            if previous:
                key = (previous.kind, (name,))
                self.findings = [f for f in self.findings if (f.kind, f.columns) != key]
            if obstacle := get_predictor_obstacle(self.table, name):
                proposal = replace(proposal, undo=obstacle)
            self.proposals[name] = proposal
            if assigned in (None, "predictor") or proposal.kind in ("identifier", "date"):
                self.findings.append(proposal.to_finding(is_overridden=assigned == "predictor"))

    def _add_findings(self, findings: Iterable[Finding]) -> None:
        """Add findings that leave their columns unused."""
        for finding in findings:
            roles = {self.assigned.get(name) for name in finding.columns}
            is_explained = self.proposals.keys() >= set(finding.columns)
            if "outcome" in roles or (is_explained and roles != {"predictor"}):
                continue
            for name in finding.columns:
                proposal = Proposal(name, "unused", finding.kind, _REASONS[finding.kind])
                self.proposals.setdefault(name, proposal)
            if roles == {"predictor"}:
                description = finding.message.partition(". It is left out")[0].rstrip(".")
                finding = make_override_finding(finding.kind, finding.columns, f"{description}.")
            self.findings.append(finding)

    def _add_merge_proposals(self) -> None:
        if not (merge := self.table.merge):
            return
        message = (
            f"Each record in {quote_text(merge.key_column)} has a row for each of its events in "
            f"{quote_text(merge.event_column)}. They were merged into one row: every column is "
            "read from the first event that collects it, and the outcome from any event."
        )
        undo = f"To keep the rows apart, make {quote_text(merge.event_column)} a predictor."
        self.findings.append(Finding("merged_rows", (merge.key_column,), message, undo))
        later_reason = "is first collected at an event after baseline"
        self._add_proposals(
            [
                Proposal(merge.key_column, "patient", "identifier", _PATIENT_REASON),
                Proposal(
                    merge.event_column, "unused", "identifier", "names the study's events", ""
                ),
                *(Proposal(n, "later", "leak", later_reason, UNDO_HINT) for n in merge.later_names),
            ]
        )
        self.patient_column = merge.key_column

    def _find_frequency_column(self, clinical_names: list[str]) -> str | None:
        outcome = self.cohort_spec.outcome
        declared = next((n for n, role in self.assigned.items() if role == "frequency"), None)
        if not declared and (proposal := propose_frequency(self.table, clinical_names, outcome)):
            self._add_proposals([proposal])
            return None if proposal.name in self.assigned else proposal.name
        return declared

    def _get_declared_keys(self) -> Ints | None:
        return make_row_keys(self.table, self.patient_column) if self.patient_column else None

    def _group_rows(
        self, clinical_names: list[str], rows: Ints, y: Ints | None
    ) -> tuple[Ints, Bools]:
        """Return each row's group, and whether it is the first of its set of duplicates."""
        table, may_detect = self.table, self.cohort_spec.patient_column is None
        identifiers = [
            name
            for name, proposal in self.proposals.items()
            if proposal.kind == "identifier" and name not in (self.cohort_spec.roles or {})
        ]
        finder = PatientFinder(table, clinical_names, rows, y)
        if self.patient_column and table.get_column(self.patient_column).kind == "text":
            match = finder.find_identifier_keys([self.patient_column])  # May strip a suffix.
        else:
            match = finder.find_identifier_keys(
                identifiers * (may_detect and not self.patient_column)
            )
        keys = self._adopt_patient_column(match)

        # Excluded columns still distinguish rows, so excluding one never creates duplicates.
        classes = np.zeros(len(rows), dtype=np.intp) if y is None else y
        identifier_keys = [
            make_row_keys(table, name)[rows]
            for name in identifiers
            if table.get_column(name).kind != "text" or name == self.patient_column
        ]
        values = self._take_columns(clinical_names, rows)[1]
        groups = find_duplicates(values, classes, identifier_keys)
        is_first = ~pd.Series(2 * groups + classes).duplicated().to_numpy()
        if not is_first.all():
            self.findings.append(_make_duplicates_finding(is_first, self.cohort_spec))
            finder = PatientFinder(table, clinical_names, rows[is_first], classes[is_first])

        has_repeats = keys is not None and len(pd.unique(keys)) < len(keys)
        if may_detect and not has_repeats and not table.merge:
            keys = self._adopt_patient_column(finder.find_code_keys(self.cohort_spec.roles or {}))
        if keys is not None:
            patients = keys[rows]
        else:
            patients = np.arange(len(rows))
            if may_detect:
                patients[is_first] = len(rows) + finder.group_similar_rows()
        patient_count = len(pd.unique(patients[is_first]))
        if patient_count < is_first.sum():
            self.findings.append(
                _make_patients_finding(self.patient_column, patient_count, int(is_first.sum()))
            )
        return merge_groups(groups, patients), is_first

    def _adopt_patient_column(self, match: tuple[str, Ints] | None) -> Ints | None:
        """Record a detected patient column, and return the keys of the one in effect."""
        if match is None:
            return self._get_declared_keys()
        name, keys = match
        if self.cohort_spec.patient_column is None:
            proposal = Proposal(name, "patient", "identifier", _PATIENT_REASON)
            self._add_proposals([proposal], overwrite=True)
        self.patient_column = name
        return keys

    def _screen_columns(self, rows: Ints, y: Ints) -> dict[str, ScreenedColumn]:
        """Columns that the user left out are screened too: others may be derived from them."""
        table = self.table
        screened = {
            name: ScreenedColumn(table.get_column(name), table.get_values(name)[rows], y)
            for name in table.names
            if table.get_column(name).kind in ("number", "category")
            and name != self.cohort_spec.outcome
        }
        candidates = [screened[name] for name in self._list_unproposed_names() if name in screened]
        time_names = [name for name, role in self.assigned.items() if role == "follow_up_time"]
        self._add_proposals(propose_leaks(candidates, self.cohort_spec.outcome, time_names))
        self._add_proposals(propose_random_codes(candidates))
        return screened

    def _audit_expressions(self, rows: Ints, y: Ints | None) -> frozenset[str]:
        """Return the columns that cannot be asked of a new patient."""
        table, outcome, keep = self.table, self.cohort_spec.outcome, self.cohort_spec.keep
        if not (table.exclusions or table.columns[-1].expression):
            return frozenset()
        self._add_proposals(propose_outcome_sources(table, outcome), overwrite=True)
        later_names = [n for n, role in self.assigned.items() if role in POST_BASELINE_ROLES]
        later_names += [] if y is None else find_later_dates(table, rows, y)
        kinds = {name: proposal.kind for name, proposal in self.proposals.items()}
        kinds |= dict.fromkeys(later_names, "leak")
        kinds = {name: kind for name, kind in kinds.items() if name not in keep}
        self._add_proposals(propose_derived_columns(table, outcome, kinds, keep), overwrite=True)
        leaks = {outcome, *(name for name, kind in kinds.items() if kind == "leak")}
        self.findings += find_later_rules(table, leaks)
        return frozenset(leaks.union(name for name, kind in kinds.items() if kind == "identifier"))

    def _describe_role(self, name: str, screened: ScreenedColumn | None) -> ColumnRole:
        proposal = self.proposals.get(name)
        proposed: Role = proposal.role if proposal else "predictor"
        reason = (
            proposal.reason if proposal else screened.describe_association() if screened else ""
        )
        role = self.assigned.get(name, proposed)
        if name == self.patient_column and role == "unused":
            role = "patient"
        is_ranked = not proposal or proposal.kind == "leak"
        strength = screened.strength if screened and is_ranked else 0
        return ColumnRole(name, role, proposed, reason, strength)

    def _get_exclusion_kind(self, name: str) -> str:
        if self.assigned.get(name, "patient") != "patient":
            return "excluded"
        return "identifier" if name == self.patient_column else self.proposals[name].kind

    def _list_unproposed_names(self, exclude_role: Role = "outcome") -> list[str]:
        return [
            name
            for name in self.table.names
            if name not in self.proposals
            and self.assigned.get(name) not in ("outcome", exclude_role)
        ]

    def _take_columns(self, names: list[str], rows: Ints) -> tuple[list[Column], Floats]:
        indices = [self.table.get_column_index(name) for name in names]
        values = self.table.values.T[indices].take(rows, axis=1).T
        return [self.table.columns[index] for index in indices], values


def _make_duplicates_finding(is_first: Bools, cohort_spec: CohortSpec) -> Finding:
    count = (~is_first).sum()
    predicate = "is a copy of another row" if count == 1 else "are copies of other rows"
    description = f"{count:,} of the {len(is_first):,} rows {predicate}."
    if cohort_spec.remove_duplicates:
        return Finding(
            "duplicate_rows", (), f"{description} You removed them.", "You can put them back."
        )
    return Finding(
        "duplicate_rows",
        (),
        f"{description} Each set of copies counts once, in building the model and in checking it.",
        "You can remove them instead.",
    )


def _make_patients_finding(column: str | None, patient_count: int, row_count: int) -> Finding:
    basis = f"Going by {quote_text(column)}" if column else "Going by their near-identical values"
    return Finding(
        "repeated_patients",
        (column,) if column else (),
        f"{basis}, {row_count:,} different rows come from {format_count(patient_count, 'patient')}"
        ". Each patient's rows are kept together in every split and resample.",
        "If another column names the patient, give it that role.",
    )
