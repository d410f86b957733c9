"""Every decision that defines a study. It has no patient values and no execution settings."""

from copy import replace

from msgspec import UNSET, Struct, field

from ..data.cohort_spec import CohortDecisions, CohortSpec, OutcomeSpec
from ..data.options import ReadOptions
from .config import ClinicalTest

SPEC_VERSION = 1


class TrainingSpec(Struct, frozen=True):
    """The requested training settings. None selects the recipe's default."""

    recipe: str = field(name="recipe", default="recommended")
    selector: str | None = field(name="selector", default=None)
    classifier: str | None = field(name="classifier", default=None)
    tuner: str | None = field(name="tuner", default=None)
    # Scores subsets with `classifier` even if it has a faster surrogate.
    skip_surrogate: bool = field(name="skip_surrogate", default=False)
    # Also bounds tuning, unless `tuning_budget` is set.
    budget: int | None = field(name="budget", default=None)
    tuning_budget: int | None = field(name="tuning_budget", default=None)
    inner_fold_count: int | None = field(name="inner_folds", default=None)
    outer_fold_count: int | None = field(name="outer_folds", default=None)
    seed: int | None = field(name="seed", default=None)
    max_features: int | None = field(name="max_features", default=None)
    panel_size: int | None = field(name="panel_size", default=None)
    max_cost: float | None = field(name="max_cost", default=None)
    panel_cost: float | None = field(name="panel_cost", default=None)
    params: dict[str, int | float] = field(name="params", default_factory=dict)
    clinical_tests: tuple[ClinicalTest, ...] = field(name="tests", default=())

    def with_recipe(self, recipe: str) -> TrainingSpec:
        """Switch to `recipe`, unsetting the components that overrode the previous one."""
        return replace(
            self,
            recipe=recipe,
            selector=None,
            classifier=None,
            tuner=None,
            skip_surrogate=False,
            params={},
        )


class StudySpec(Struct, frozen=True, kw_only=True):
    version: int = field(name="version", default=SPEC_VERSION)
    outcome: OutcomeSpec = field(name="outcome", default_factory=OutcomeSpec)
    cohort: CohortDecisions = field(name="cohort", default_factory=CohortDecisions)
    training: TrainingSpec = field(name="training", default_factory=TrainingSpec)
    read: ReadOptions = field(name="read", default_factory=ReadOptions)

    def to_cohort_spec(self) -> CohortSpec:
        return CohortSpec(
            self.outcome.column,
            self.outcome.events,
            self.cohort.excluded_features,
            self.cohort.allowed_features,
            self.cohort.patient_column,
            self.cohort.remove_duplicates,
            self.outcome.label,
            roles=self.cohort.roles or UNSET,
            eligibility=self.cohort.eligibility or UNSET,
            derived=self.cohort.derived or UNSET,
        )
