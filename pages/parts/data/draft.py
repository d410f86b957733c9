"""The tables that a client has open, each with the study that is being specified for it."""

from contextlib import suppress
from copy import replace
from dataclasses import dataclass, field
from uuid import uuid4

from core.data import (
    Cohort,
    CohortSpec,
    ColumnRole,
    Finding,
    OutcomeSpec,
    ReadOptions,
    Table,
    TableAudit,
    build_cohort,
    get_assigned_roles,
    load_example,
    preview_audit,
    read_example_bytes,
)
from core.errors import RiskSwarmError
from core.model import StudySpec
lazy from core.study import read_with_spec


@dataclass(frozen=True)
class AuditResult:
    cohort_spec: CohortSpec
    findings: tuple[Finding, ...] = ()
    roles: tuple[ColumnRole, ...] = ()
    cohort: Cohort | None = None
    error: str = ""


@dataclass(eq=False)
class StudyDraft:
    name: str = ""
    data: bytes = b""  # In memory only, for re-parsing after a correction.
    table: Table | None = None
    spec: StudySpec = field(default_factory=StudySpec)
    error: str = ""  # Why `data` could not be parsed.
    base_model_id: str = ""  # The library model whose study was applied.
    example_spec: StudySpec | None = None  # An example's initial `spec`.
    widget_key: str = field(default_factory=lambda: uuid4().hex)  # Resets widgets per parse.
    _cached_audit: AuditResult | None = None

    @property
    def has_decisions(self) -> bool:
        return self.spec != StudySpec(training=self.spec.training)

    def get_audit(self) -> AuditResult:
        audit, cohort_spec = self._cached_audit, self.spec.to_cohort_spec()
        if audit is None or audit.cohort_spec != cohort_spec:
            audit = self._cached_audit = _audit_cohort(self.table, cohort_spec)
        return audit


@dataclass
class DraftState:
    """A new table is `pending` until it yields a cohort; only then does it replace `current`."""

    current: StudyDraft = field(default_factory=StudyDraft)
    pending: StudyDraft | None = None
    previous: StudyDraft | None = None  # What `current` replaced, for Undo.
    failed: StudyDraft | None = None  # An upload that could not be parsed.

    @property
    def latest(self) -> StudyDraft:
        """The draft that the Data page edits. Every other page uses `current`."""
        return self.pending or self.current

    def open_file(self, name: str, data: bytes, options: ReadOptions | None = None) -> None:
        spec = self._make_initial_spec(OutcomeSpec(), options or ReadOptions())
        try:
            self.open_draft(StudyDraft(name, data, *read_with_spec(data, name, spec)))
        except RiskSwarmError as error:
            self.failed = StudyDraft(name, data, spec=spec, error=str(error))

    def open_example(self, key: str) -> None:
        table, example = load_example(key)
        spec = self._make_initial_spec(OutcomeSpec(example.outcome, example.events), table.options)
        self.open_draft(
            StudyDraft(table.name, read_example_bytes(key), table, spec, example_spec=spec)
        )

    def open_draft(self, draft: StudyDraft) -> None:
        self.pending, self.failed = draft, None
        self.promote_pending()

    def promote_pending(self) -> None:
        """Make `pending` current if it is usable, or if `current` has nothing to lose."""
        pending, current = self.pending, self.current
        if pending and (not current.has_decisions or pending.get_audit().cohort):
            has_user_work = current.has_decisions and current.spec != current.example_spec
            if has_user_work or (current.table and not self.previous):
                self.previous = current
            self.current, self.pending = pending, None

    def undo_replacement(self) -> None:
        """Discard `pending`, or else swap `current` and `previous`."""
        if self.pending:
            self.pending = None
        elif self.previous:
            self.current, self.previous = self.previous, self.current

    def reread_latest(self, options: ReadOptions) -> None:
        """Parse the latest file with `options`. On RiskSwarmError, nothing changes."""
        draft = self.latest
        requested = replace(draft.spec, read=options)
        table, spec = read_with_spec(draft.data, draft.name, requested)
        reread = StudyDraft(draft.name, draft.data, table, spec, base_model_id=draft.base_model_id)
        # If decisions were dropped with their columns, this is a replacement that can be undone.
        if self.pending or spec != requested:
            self.open_draft(reread)
        else:
            self.current = reread

    def _make_initial_spec(self, outcome: OutcomeSpec, options: ReadOptions) -> StudySpec:
        """Keep the method, but no setting that was chosen for the previous table's columns."""
        training = replace(
            self.current.spec.training,
            max_features=None,
            panel_size=None,
            clinical_tests=(),
            max_cost=None,
            panel_cost=None,
        )
        return StudySpec(outcome=outcome, training=training, read=options)


def _audit_cohort(table: Table | None, cohort_spec: CohortSpec) -> AuditResult:
    if table is None:
        return AuditResult(cohort_spec)
    error = ""
    try:
        if cohort_spec.events:
            cohort = build_cohort(table, cohort_spec)
            return AuditResult(cohort_spec, cohort.findings, cohort.roles, cohort)
        audit = preview_audit(table, cohort_spec)
    except RiskSwarmError as exception:
        error = str(exception)
        audit = _preview_despite_errors(table, cohort_spec)
    return AuditResult(cohort_spec, audit.findings, audit.roles, error=error)


def _preview_despite_errors(table: Table, cohort_spec: CohortSpec) -> TableAudit:
    """The roles table must show the assigned roles, so that the user can correct a wrong one."""
    with suppress(RiskSwarmError):
        return preview_audit(table, cohort_spec)
    # No column is expanded as the frequency, because that may be what failed.
    audit = preview_audit(table, CohortSpec("", exclude=table.names))
    assigned = get_assigned_roles(cohort_spec)
    roles = (replace(c, role=assigned.get(c.name, c.proposed_role)) for c in audit.roles)
    return replace(audit, roles=tuple(roles))
