"""The resolved training configuration. It is saved with the model for the report."""

from typing import Literal

from msgspec import UNSET, Struct, UnsetType, field

from ..classifiers.base import Scaling

# "reference" scores a subset by how well it reproduces the classifier fitted on every predictor.
type Loss = Literal["log-loss", "error", "three-objective", "reference"]


class PreprocessingConfig(Struct, frozen=True):
    """Preprocessing of training rows. Held-out rows are always imputed, never dropped."""

    scaling: Scaling = field(name="scaling", default="tamed")
    complete_cases: bool = field(name="complete_cases", default=False)
    residual_filter: bool = field(name="residual_filter", default=False)
    neighbour_imputation: bool = field(name="neighbour_imputation", default=False)

    @property
    def imputes_mean(self) -> bool:
        """The mode is usually the normal finding, so mode imputation underestimates risk.

        Only the published min-max recipes impute the mode, as their papers specify.
        """
        return self.scaling != "min-max" and not self.neighbour_imputation

    @property
    def has_published_imputation(self) -> bool:
        """Whether training handles missing values as a paper specifies."""
        return self.complete_cases or not self.imputes_mean


class ClinicalTest(Struct, frozen=True):
    """A group of predictors whose cost is counted once if any of them is selected."""

    name: str = field(name="name")
    cost: float = field(name="cost")
    predictors: tuple[str, ...] = field(name="predictors")


class TrainingConfig(Struct, frozen=True):
    recipe: str = field(name="recipe")  # A recipe's name, or "custom".
    selector: str = field(name="selector")
    classifier: str = field(name="classifier")
    tuner: str = field(name="tuner")
    # Scores subsets: `classifier` or a faster surrogate.
    scoring_classifier: str = field(name="scored_with")
    preprocessing: PreprocessingConfig = field(name="cleaning", default_factory=PreprocessingConfig)
    selection_loss: Loss = field(name="selection_loss", default="log-loss")
    tuning_loss: Loss = field(name="tuning_loss", default="log-loss")
    budget: int = field(name="budget", default=1000)
    tuning_budget: int = field(name="tuning_budget", default=200)
    # Fixed, so never tuned.
    params: dict[str, float] = field(name="params", default_factory=dict)
    inner_fold_count: int = field(name="inner_folds", default=5)
    outer_fold_count: int = field(name="outer_folds", default=5)
    seed: int = field(name="seed", default=0)
    forced_features: tuple[str, ...] = field(name="always", default=())
    max_features: int | None = field(name="max_features", default=None)
    # Set when the subset size is chosen post hoc.
    panel_size: int | None = field(name="panel_size", default=None)
    # A predictor in no test costs 1.
    clinical_tests: tuple[ClinicalTest, ...] = field(name="tests", default=())
    max_cost: float | UnsetType = field(name="max_cost", default=UNSET)
    # Set when the subset's cost limit is chosen post hoc.
    panel_cost: float | UnsetType = field(name="panel_cost", default=UNSET)
    # The event rate in the target population, if it is not the training cohort's.
    prevalence: float | UnsetType = field(name="prevalence", default=UNSET)
