"""The outcome and cohort sections of a study, and their resolved form."""

from typing import Final, Literal, get_args

from msgspec import UNSET, Struct, UnsetType, field

from .derivation import Derivation

SAMPLE_PREVALENCE: Final = "sample"  # Confirms that the table's own event rate applies.
type Prevalence = float | Literal["sample"]
# The other roles have fields of their own.
type StoredRole = Literal["later", "follow_up_time", "site", "frequency"]
STORED_ROLES: tuple[StoredRole, ...] = get_args(StoredRole.__value__)


class OutcomeSpec(Struct, frozen=True):
    column: str = field(name="column", default="")
    events: tuple[str, ...] = field(name="events", default=())
    # Completes "risk of ..."; inferred from the column if empty.
    label: str = field(name="label", default="")
    # The event rate in the target population. A case-control table requires it.
    prevalence: Prevalence | None = field(name="prevalence", default=None)


class CohortDecisions(Struct, frozen=True, kw_only=True):
    excluded_features: tuple[str, ...] = field(name="excluded_features", default=())
    # Candidate predictors regardless of audit findings.
    allowed_features: tuple[str, ...] = field(name="allowed_features", default=())
    # Candidate predictors that are in every subset.
    forced_features: tuple[str, ...] = field(name="forced_features", default=())
    # None: detect it. "": one patient per row.
    patient_column: str | None = field(name="patient_column", default=None)
    remove_duplicates: bool = field(name="remove_duplicates", default=False)
    roles: dict[str, StoredRole] = field(name="roles", default_factory=dict)  # By column name.
    # When the prediction is made, such as "At admission".
    prediction_time: str = field(name="prediction_time", default="")
    # Conditions that every patient must meet.
    eligibility: tuple[str, ...] = field(name="eligibility", default=())
    derived: tuple[Derivation, ...] = field(name="derived", default=())


class CohortSpec(Struct, frozen=True):
    """The inputs of `build_cohort`. Library `.tried` digests depend on these keys."""

    outcome: str = field(name="outcome")
    events: tuple[str, ...] = field(name="events", default=())
    exclude: tuple[str, ...] = field(name="exclude", default=())
    keep: tuple[str, ...] = field(name="keep", default=())
    patient_column: str | None = field(name="patient", default=None)
    remove_duplicates: bool = field(name="remove_copies", default=False)
    label: str = field(name="label", default="")
    roles: dict[str, StoredRole] | UnsetType = field(name="roles", default=UNSET)
    eligibility: tuple[str, ...] | UnsetType = field(name="eligibility", default=UNSET)
    derived: tuple[Derivation, ...] | UnsetType = field(name="derived", default=UNSET)
