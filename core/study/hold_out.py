"""External validation within one table, holding out sites or later dates."""

import hashlib
from collections.abc import Callable, Sequence
from copy import replace
from dataclasses import dataclass
from datetime import date

import numpy as np
from msgspec import UNSET

from ..arrays import Bools, Ints
from ..data.cohort import Cohort, build_cohort, build_validation_cohort
from ..data.cohort_spec import STORED_ROLES, CohortSpec
from ..data.encode import encode_table
from ..data.finding import Finding
from ..data.outcome import parse_outcome_column
from ..data.parsing.categories import CategoryIndex
from ..data.table import Table
from ..errors import RiskSwarmError
from ..execution.events import EventCallback, discard_event
from ..execution.parallel import ExecutionConfig
from ..formatting import format_count, format_list
from ..model.config import TrainingConfig
from ..model.inputs import derive_predictors
from ..model.risk_model import RiskModel, compute_cohort_digest
from ..validation.external import ExternalValidation, validate_externally
from .run import Study, run_cohort_study


@dataclass(frozen=True)
class HoldOutSplit:
    full_cohort: Cohort
    development: Cohort
    test_table: Table
    overlap_row_count: int  # Test rows excluded because the patient is also in development.


def split_by_site(cohort: Cohort, column: str, sites: Sequence[str]) -> HoldOutSplit:
    table = cohort.table
    metadata = table.get_column(column)
    if not sites or not set(sites) <= set(metadata.categories):
        raise RiskSwarmError(
            f"Choose sites to hold out among {format_list(metadata.categories, 20)}."
        )
    codes = table.values[:, table.get_column_index(column)]
    is_test = np.isin(codes, [metadata.categories.index(site) for site in sites])
    description = f"{metadata.title} {format_list(map(metadata.get_value_label, sites))}"
    return _split_cohort(cohort, metadata.name, ~is_test & ~np.isnan(codes), is_test, description)


def split_by_time(cohort: Cohort, column: str, start: date | float) -> HoldOutSplit:
    """Hold out the rows from `start` on: a date, or a number such as a year."""
    table = cohort.table
    metadata = table.get_column(column)
    if isinstance(start, date):
        days, start_date = table.parse_dates(column), np.datetime64(start)
        return _split_cohort(
            cohort,
            metadata.name,
            days < start_date,
            days >= start_date,
            f"{metadata.title} from {start}",
        )
    times = table.values[:, table.get_column_index(column)]
    return _split_cohort(
        cohort, metadata.name, times < start, times >= start, f"{metadata.title} from {start:g}"
    )


def validate_on_held_out(
    split: HoldOutSplit,
    config: TrainingConfig,
    emit: EventCallback = discard_event,
    execution: ExecutionConfig | None = None,
) -> tuple[Study, ExternalValidation]:
    forced_features = tuple(
        name for name in config.forced_features if name in split.development.names
    )
    # A panel chosen on the full table would leak the held-out rows.
    study = run_cohort_study(
        split.development,
        replace(config, forced_features=forced_features, panel_size=None, panel_cost=UNSET),
        emit,
        execution,
    )
    model = replace(
        study.model,
        name=f"{study.model.name}, built for a hold-out",
        # The full table contains the training rows, so it is not an external cohort either.
        cohort_digests=(
            *_compute_digests(split.full_cohort, study.model),
            *study.model.cohort_digests,
        ),
    )
    validation = validate_externally(
        model, split.test_table, prevalence=config.prevalence or None, is_held_out=True
    )
    if split.overlap_row_count:
        message = (
            f"Left out {format_count(split.overlap_row_count, 'held-out row')} of patients who are "
            "also in the part that the model was built from."
        )
        findings = [Finding("seen_patients", (), message), *validation.findings]
        validation = replace(validation, findings=findings)
    model = validation.record_check(model)
    return replace(study, model=model), replace(validation, model=model)


def _compute_digests(full_cohort: Cohort, model: RiskModel) -> tuple[str, str]:
    encoded = encode_table(full_cohort.table, model.input_columns, impossible_as_missing=True)
    values = derive_predictors(model.inputs, model.predictors, encoded).values
    return full_cohort.table.sha256, compute_cohort_digest(
        values[full_cohort.row_indices], full_cohort.target.labels
    )


def _split_cohort(
    cohort: Cohort, column: str, is_train: Bools, is_test: Bools, description: str
) -> HoldOutSplit:
    """Rows with a missing site or date are excluded from both partitions."""
    table, row_indices, groups = cohort.table, cohort.row_indices, cohort.dataset.groups
    train_mask, test_mask = is_train[row_indices], is_test[row_indices]
    overlap = test_mask & np.isin(groups, groups[train_mask])
    # Exclude the split column: its held-out values never occur in training.
    cohort_spec = replace(
        cohort.cohort_spec,
        exclude=tuple(dict.fromkeys([*cohort.cohort_spec.exclude, column])),
        keep=tuple(name for name in cohort.cohort_spec.keep if name != column),
        label=cohort.outcome.label,
        # A partition may be too small to show what the whole table did.
        roles={c.name: c.role for c in cohort.roles if c.role in STORED_ROLES} or UNSET,
    )

    def build_partition(
        mask: Bools, name: str, purpose: str, build: Callable[[Table, CohortSpec], Cohort]
    ) -> Cohort:
        partition = _take_table_rows(table, np.unique(row_indices[mask]), name)
        try:
            if not mask.any():
                raise RiskSwarmError("No patient would be left.")
            present, _ = parse_outcome_column(partition, cohort_spec.outcome)
            events = tuple(
                event
                for event in cohort.outcome.events
                if CategoryIndex(present).find_code(event) is not None
            )
            return build(partition, replace(cohort_spec, events=events or cohort_spec.events))
        except RiskSwarmError as error:
            raise RiskSwarmError(f"This split leaves too little to {purpose}. {error}") from error

    test_cohort = build_partition(
        test_mask & ~overlap,
        f"{table.name}, {description}",
        "check the model on",
        build_validation_cohort,
    )
    train_cohort = build_partition(
        train_mask, f"{table.name} without {description}", "build a model from", build_cohort
    )
    # Use the full cohort's outcome, which includes categories found only in held-out rows.
    return HoldOutSplit(
        cohort, replace(train_cohort, outcome=cohort.outcome), test_cohort.table, int(overlap.sum())
    )


def _take_table_rows(table: Table, row_indices: Ints, name: str) -> Table:
    digest = hashlib.sha256(table.sha256.encode() + row_indices.astype("<i8").tobytes()).hexdigest()
    findings = tuple(finding for finding in table.findings if finding.kind != "eligibility")
    return replace(
        table.take_rows(row_indices),
        name=name,
        sha256=digest,
        exclusions=(),
        findings=findings,
        merge=table.merge and table.merge._replace(merged_count=0),
    )
