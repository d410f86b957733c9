"""External validation of a fitted model on another cohort."""

from collections.abc import Iterator, Sequence
from copy import replace
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import numpy as np
from msgspec import UNSET
from msgspec.structs import asdict

from ..arrays import Floats
from ..data.audit.case_control import CASE_CONTROL_KIND
from ..data.audit.event_rows import merge_event_rows
from ..data.cohort import Cohort, build_validation_cohort
from ..data.cohort_spec import CohortSpec
from ..data.finding import Finding
from ..data.table import Table
from ..errors import RiskSwarmError
from ..evidence.evaluation import evaluate_predictions
from ..evidence.predictions import HeldOutPredictions
from ..evidence.results import Evidence
from ..formatting import format_count
from ..model.column_mapping import DEFAULT_MAPPING, ColumnMapping, make_identity_mapping
from ..model.distribution_shift import DistributionShift, generate_shift_findings, measure_shifts
from ..model.matching import UnansweredQuestionsError, encode_inputs, propose_mapping
from ..model.record import CohortReference, ExternalValidationRecord, merge_check
from ..model.risk_model import RiskModel, compute_cohort_digest
from ..model.scoring import ScoringResult, get_min_observed_count, score_encoded
from .covariates import evaluate_default_subgroups
from .eligibility import derive_outcome, select_validation_rows
from .overlap import check_overlap, find_training_rows

# The other audit findings concern predictor selection, which does not apply to a fitted model.
_ROW_FINDING_KINDS = {"missing_outcome", "layout", "eligibility"}
RECOMMENDED_CLASS_SIZE = 100  # Collins, Ogundimu and Altman (2016).


@dataclass(frozen=True, eq=False)
class ExternalValidation:
    model: RiskModel
    cohort: Cohort  # The rows with a predicted risk.
    values: Floats  # Shape (cohort rows, model predictors).
    predictions: HeldOutPredictions
    evidence: Evidence
    shifts: list[DistributionShift]
    findings: list[Finding]
    digests: tuple[str, str]
    # If true, `evidence` is the model's stored validation, not an external one.
    is_training_cohort: bool
    total_row_count: int  # In the table as given, including ineligible rows.

    @property
    def cohort_reference(self) -> CohortReference:
        table, evidence = self.cohort.table, self.evidence
        return CohortReference(
            table.name, table.sha256, round(evidence.patient_count), round(evidence.event_count)
        )

    def record_check(self, model: RiskModel) -> RiskModel:
        """Return `model` with this validation in `external_validations`."""
        if self.is_training_cohort:
            return model
        reference, metrics = self.cohort_reference, self.evidence.metrics
        check = ExternalValidationRecord(
            reference.name,
            reference.row_count,
            reference.event_count,
            metrics["auc"],
            metrics["observed_to_expected"],
            sha256(f"{reference.sha256}/{self.cohort.table.dialect.sheet}".encode()).hexdigest(),
        )
        return replace(model, external_validations=merge_check(model.external_validations, check))

    def to_dict(self) -> dict[str, Any]:
        return {
            "rows": self.cohort.row_count,
            "events": self.cohort.event_count,
            "rows_left_out": self.total_row_count - self.cohort.row_count,
            "findings": [
                asdict(finding) | {"columns": list(finding.columns)} for finding in self.findings
            ],
            "validated": {name: asdict(metric) for name, metric in self.evidence.metrics.items()},
        }


def validate_externally(
    model: RiskModel,
    table: Table,
    mapping: ColumnMapping = DEFAULT_MAPPING,
    development: Cohort | None = None,
    prevalence: float | None = None,
    rules: Sequence[str] = (),
    *,
    is_held_out: bool = False,
) -> ExternalValidation:
    """Raise UnansweredQuestionsError if `mapping` leaves the meaning of `table` unsettled.

    Patients who also appear in `development`, the model's training cohort, are excluded.
    If `table` was sampled by outcome, `prevalence` is the event rate of its population.
    `rules` replace the model's eligibility rules. `is_held_out` means that `table` is the rest of
    the training table, so that its codes and units are the same and its patients are not.
    """
    if not mapping.outcome or mapping.outcome not in table.names:
        table = derive_outcome(model, table)
    if is_held_out or table.sha256 == model.source.sha256:
        mapping = make_identity_mapping(model).merge(mapping)
    proposal = propose_mapping(model, table, mapping, needs_outcome=True)
    if proposal.blocking_questions:
        raise UnansweredQuestionsError(proposal.blocking_questions)
    mapping, total_row_count = proposal.mapping, table.row_count
    patient_column = model.patient_column if model.patient_column in table.names else None
    roles = model.cohort.roles or {}
    cohort_spec = CohortSpec(
        mapping.outcome,
        mapping.events,
        patient_column=patient_column,
        label=model.outcome.label,
        roles={name: "frequency" for name in table.names if roles.get(name) == "frequency"},
    )
    table = select_validation_rows(model, merge_event_rows(table, cohort_spec), mapping, rules)
    if table.row_count < total_row_count:  # The proposal refers to rows by index.
        proposal = replace(propose_mapping(model, table, mapping), questions=[])
    encoded = encode_inputs(model, table, proposal, impossible_as_missing=True)
    scored = score_encoded(model, encoded, with_intervals=False)
    full_cohort = build_validation_cohort(table, cohort_spec)
    all_values = scored.values[full_cohort.row_indices]
    digests = table.sha256, compute_cohort_digest(all_values, full_cohort.target.labels)
    is_training_cohort = _is_training_cohort(model, digests)
    distinct_rows = full_cohort.row_indices[full_cohort.target.sample_weight > 0]
    shifts = measure_shifts(model, table, mapping, distinct_rows)
    findings = [
        *generate_shift_findings(shifts),
        *_generate_row_findings(model, full_cohort, scored, encoded.notes),
    ]
    kinds = _ROW_FINDING_KINDS if prevalence else {*_ROW_FINDING_KINDS, CASE_CONTROL_KIND}
    findings += [finding for finding in full_cohort.findings if finding.kind in kinds]

    usable = ~np.isnan(scored.risk[full_cohort.row_indices])
    if (
        development
        and not is_training_cohort
        and (overlap := find_training_rows(model, development, full_cohort, all_values)).any()
    ):
        usable &= ~overlap
        message = f"Left out {format_count(overlap.sum(), 'row')} that the model was built from."
        findings.insert(0, Finding("seen_patients", (), message))
    cohort = replace(
        full_cohort,
        dataset=full_cohort.dataset.take_rows(usable),
        row_indices=full_cohort.row_indices[usable],
    )
    is_event = cohort.target.is_event[cohort.target.sample_weight > 0]
    minority_count = int(min(is_event.sum(), (~is_event).sum()))
    if minority_count < 2:
        reasons = " ".join(f.message for f in findings if f.kind in _EXCLUSION_KINDS)
        raise RiskSwarmError(f"Too few patients are left to check the model on. {reasons}")
    values = scored.values[cohort.row_indices]
    if not (is_training_cohort or is_held_out):
        findings += check_overlap(model, cohort, values)
    predictions = HeldOutPredictions(
        cohort.target.weight_to_prevalence(prevalence or UNSET),
        scored.risk[cohort.row_indices],
        cohort.dataset.groups,
        {
            name: np.full(cohort.row_count, threshold)
            for name, threshold in model.thresholds.items()
        },
    )
    if is_training_cohort:
        evidence, findings = model.evidence, [_TRAINING_COHORT_FINDING]
    else:
        evidence = evaluate_predictions(
            predictions, thresholds=[*model.thresholds.values(), model.threshold]
        )
        evidence = replace(evidence, subgroups=evaluate_default_subgroups(cohort, predictions))
        findings += _generate_evidence_findings(evidence, minority_count)
    return ExternalValidation(
        model,
        cohort,
        values,
        predictions,
        evidence,
        shifts,
        findings,
        digests,
        is_training_cohort,
        total_row_count,
    )


_EXCLUSION_KINDS = {"too_few_predictors", "refused_rows", "seen_patients"}
_TRAINING_COHORT_FINDING = Finding(
    "seen_patients",
    (),
    "These are the patients that the model was fitted on, so they cannot test it afresh. The "
    "figures are those of its own validation, where each was held out in turn.",
    "Use a table of other patients.",
)


def _is_training_cohort(model: RiskModel, digests: tuple[str, str]) -> bool:
    if not set(digests) & set(model.cohort_digests):
        return False
    if not set(digests) & set(model.cohort_digests[-len(digests) :]):
        raise RiskSwarmError("The model was built from these patients, so they cannot test it.")
    return True


def _generate_row_findings(
    model: RiskModel, cohort: Cohort, scored: ScoringResult, notes: dict[int, list[str]]
) -> Iterator[Finding]:
    row_indices, lines = cohort.row_indices, cohort.table.lines
    if sparse_count := int(scored.too_few_observed[row_indices].sum()):
        feature_count = len(model.predictors)
        message = (
            f"Left out {format_count(sparse_count, 'row')} with under a third of the predictors "
            f"known (fewer than {get_min_observed_count(feature_count)} of {feature_count})."
        )
        yield Finding("too_few_predictors", (), message)
    refused = row_indices[
        np.isnan(scored.risk[row_indices]) & ~scored.too_few_observed[row_indices]
    ]
    if len(refused):
        message = (
            f"Left out {format_count(len(refused), 'row')} that the model cannot read, such as "
            f"line {lines[refused[0]]}: {scored.errors[refused[0]][0]}"
        )
        yield Finding("refused_rows", (), message, "Correct the values in the file.")
    if cohort.duplicate_count:
        message = (
            f"{format_count(cohort.duplicate_count, 'copied row')} found; each set of copies "
            "counts once."
        )
        yield Finding("duplicate_rows", (), message)
    if any(finding.kind == "repeated_patients" for finding in cohort.findings):
        message = "Some patients have several rows. The intervals allow for that."
        yield Finding("repeated_patients", (cohort.patient_column or "",), message)
    if len(annotated := np.intersect1d(row_indices, list(notes)).astype(int)):
        message = (
            f"In {format_count(len(annotated), 'row')} a value was taken as unknown or not read as "
            f"written, such as line {lines[annotated[0]]}: {notes[annotated[0]][0]}."
        )
        yield Finding("implausible_values", (), message)


def _generate_evidence_findings(evidence: Evidence, minority_count: int) -> Iterator[Finding]:
    if (evidence.metrics["auc"].high or 1) < 0.5:
        message = "The model ranks these patients backwards: the event may be coded the other way."
        yield Finding("inverted_outcome", (), message, "Check which values are the event.")
    if minority_count < RECOMMENDED_CLASS_SIZE:
        preposition = "with" if 2 * evidence.event_count <= evidence.patient_count else "without"
        message = (
            f"There are only {minority_count} patients {preposition} the event, so the intervals "
            f"are wide. About {RECOMMENDED_CLASS_SIZE} are advised for a validation."
        )
        yield Finding("small_sample", (), message)
