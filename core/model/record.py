"""Model metadata: everything except the arrays, serialized as `model.json`."""

import math
from copy import replace
from datetime import datetime
from operator import attrgetter
from typing import Annotated

import msgspec
from msgspec import UNSET, Struct, UnsetType, field

from ..data.column import Column, Outcome
from ..data.summary import CohortSummary
from ..evidence.results import Estimate, Evidence
from ..formatting import make_unique_name
from .config import TrainingConfig
from .development_history import DevelopmentHistory
from .inputs import ModelInputs
from .overlap_sketch import OverlapSketch
from .profile import FeatureProfile


class CohortReference(Struct, frozen=True):
    """Identifies a cohort by name, checksum and counts."""

    name: str = field(name="name")
    sha256: str = field(name="sha256")
    row_count: int = field(name="rows")
    event_count: int = field(name="events")


class Recalibration(Struct, frozen=True):
    """New log-odds = intercept + slope × the parent's, fitted on another cohort."""

    parent_name: str = field(name="parent")
    cohort_name: str = field(name="cohort")
    sha256: str = field(name="sha256")
    row_count: int = field(name="rows")
    event_count: int = field(name="events")
    intercept: float = field(name="intercept")
    slope: float = field(name="slope")


class ExternalValidationRecord(Struct, frozen=True):
    cohort_name: str = field(name="cohort")
    row_count: int = field(name="rows")
    event_count: int = field(name="events")
    auc: Estimate = field(name="auc")
    observed_to_expected: Estimate = field(name="observed_to_expected")
    # Identifies the file and sheet. Release 0.1.0 did not store it.
    table_digest: str | UnsetType = field(name="table_digest", default=UNSET)

    def matches_table(self, earlier: ExternalValidationRecord) -> bool:
        """Whether both used one table. If `earlier` has no digest, compare their results."""
        if earlier.table_digest is not UNSET:
            return self.table_digest == earlier.table_digest
        get_summary = attrgetter("cohort_name", "row_count", "event_count")
        return get_summary(self) == get_summary(earlier) and math.isclose(
            self.auc.estimate or 0, earlier.auc.estimate or 0, abs_tol=1e-4
        )


def merge_check(
    checks: list[ExternalValidationRecord], new_check: ExternalValidationRecord
) -> list[ExternalValidationRecord]:
    """Update the check of the same table, or else append `new_check` under a unique name."""
    for index, check in enumerate(checks):
        if new_check.matches_table(check):
            if check.table_digest is UNSET:
                return checks
            updated = replace(new_check, cohort_name=check.cohort_name)
            return [*checks[:index], updated, *checks[index + 1 :]]
    name = make_unique_name(new_check.cohort_name, {check.cohort_name for check in checks})
    return [*checks, replace(new_check, cohort_name=name)]


class ModelRecord(Struct, frozen=True, kw_only=True):
    id: str = field(name="id")
    name: str = field(name="name")
    created: Annotated[datetime, msgspec.Meta(tz=True)] = field(name="created")
    versions: dict[str, str] = field(name="versions")
    predictors: tuple[Column, ...] = field(name="predictors")
    profiles: tuple[FeatureProfile, ...] = field(name="profiles")
    outcome: Outcome = field(name="outcome")
    config: TrainingConfig = field(name="plan")
    # "balanced", "rule-out" and "rule-in".
    thresholds: dict[str, float] = field(name="thresholds")
    threshold: float = field(name="threshold")
    average_risk: float = field(name="average_risk")
    stores_training_rows: bool = field(name="holds_patients")
    source: CohortReference = field(name="source")
    # Digests of the cohorts used in fitting, to detect their reuse in external validation.
    cohort_digests: tuple[str, ...] = field(name="seen_cohorts")
    patient_column: str | None = field(name="patient_column")
    development: DevelopmentHistory = field(name="development")
    evidence: Evidence = field(name="evidence")
    cohort: CohortSummary = field(name="cohort")
    configuration_count: int = field(name="configurations_tried", default=1)
    recalibration: Recalibration | None = field(name="recalibration", default=None)
    external_validations: list[ExternalValidationRecord] = field(
        name="external_checks", default_factory=list
    )
    # Of the cohorts used in fitting. Release 0.1.0 did not store them.
    overlap_sketches: tuple[OverlapSketch, ...] | UnsetType = field(
        name="overlap_sketches", default=UNSET
    )
    # Unset if the model reads its predictors and nothing else.
    inputs: ModelInputs | UnsetType = field(name="inputs", default=UNSET)

    @property
    def validation_cohort(self) -> CohortReference:
        """The cohort on which `evidence` was computed."""
        if recalibration := self.recalibration:
            return CohortReference(
                recalibration.cohort_name,
                recalibration.sha256,
                recalibration.row_count,
                recalibration.event_count,
            )
        return self.source

    @property
    def validation_description(self) -> str:
        """A sentence that describes the cohort on which `evidence` was computed."""
        row_count, patient_count = self.source.row_count, self.cohort.patient_count
        prefix = f"{row_count:,} rows of " if patient_count < row_count else ""
        source_text = f"{prefix}{patient_count:,} patients (“{self.source.name}”)"
        if recalibration := self.recalibration:
            return (
                f"Built from {source_text}, then recalibrated to {recalibration.row_count:,} "
                f"patients (“{recalibration.cohort_name}”) and checked on those by "
                "cross-validation."
            )
        return (
            f"Built from {source_text}, and checked on each of them by a model that had not seen "
            "them."
        )

    @property
    def input_profiles(self) -> tuple[FeatureProfile, ...]:
        """The training distribution of each of `input_columns`."""
        return self.inputs.profiles if self.inputs else self.profiles

    @property
    def input_columns(self) -> tuple[Column, ...]:
        """The columns to read, with the training ranges that disambiguate values in new tables."""
        columns = self.inputs.columns if self.inputs else self.predictors
        return tuple(
            replace(column, observed_range=profile.value_range) if profile.quantiles else column
            for column, profile in zip(columns, self.input_profiles, strict=True)
        )
