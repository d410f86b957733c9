"""Evaluation results saved with a model: aggregate curves and counts, no patient-level data."""

from msgspec import UNSET, Struct, UnsetType, field

# A sum of sample weights: an int wherever it is whole.
type Count = int | float


class Estimate(Struct, frozen=True):
    """A point estimate and its 95% interval. None means undefined for this cohort."""

    estimate: float | None = field(name="estimate", default=None)
    low: float | None = field(name="low", default=None)
    high: float | None = field(name="high", default=None)


class Curve(Struct, frozen=True):
    """`low` and `high` are a pointwise 95% band, or empty."""

    x: list[float] = field(name="x")
    y: list[float | None] = field(name="y")
    low: list[float | None] = field(name="low", default_factory=list)
    high: list[float | None] = field(name="high", default_factory=list)


class ConfusionMatrix(Struct, frozen=True):
    """Classification counts and metrics at one threshold."""

    true_positives: Count = field(name="true_positives")
    false_positives: Count = field(name="false_positives")
    false_negatives: Count = field(name="false_negatives")
    true_negatives: Count = field(name="true_negatives")
    metrics: dict[str, Estimate] = field(name="metrics")


class ThresholdTable(Struct, frozen=True):
    """Counts at round thresholds, which disclose no individual risk."""

    thresholds: list[float] = field(name="thresholds")
    true_positives: list[Count] = field(name="true_positives")
    false_positives: list[Count] = field(name="false_positives")
    # Sensitivity, specificity and the two predictive values.
    metrics: dict[str, Curve] = field(name="metrics")


class CalibrationCurves(Struct, frozen=True):
    smooth: Curve = field(name="smooth")
    binned: Curve = field(name="grouped")


class Histogram(Struct, frozen=True):
    edges: list[float] = field(name="edges")
    event_counts: list[Count] = field(name="events")
    non_event_counts: list[Count] = field(name="non_events")


BASELINE_NAME = "Baseline (spline regression)"


class Comparator(Struct, frozen=True):
    """Another model or score on the same rows. `differences` are model minus comparator."""

    name: str = field(name="name")
    patient_count: Count = field(name="patients")
    event_count: Count = field(name="events")
    auc: Estimate = field(name="auc")
    model_auc: Estimate = field(name="model_auc")
    differences: dict[str, Estimate] = field(name="differences")
    roc: Curve = field(name="roc")
    model_roc: Curve = field(name="model_roc")
    net_benefit: Curve | None = field(name="net_benefit", default=None)


def describe_baseline(name: str) -> str:
    """The method of the baseline stored under `name`. Release 0.1.0's baseline has no splines."""
    return "ridge logistic regression" + " with splines" * (name == BASELINE_NAME)


class Subgroup(Struct, frozen=True):
    label: str = field(name="label")
    patient_count: Count = field(name="patients")
    # None if the subgroup is small enough to re-identify patients.
    event_count: Count | None = field(name="events")
    # Empty when the group is too small to evaluate.
    metrics: dict[str, Estimate] = field(name="metrics")


class SubgroupAnalysis(Struct, frozen=True):
    column: str = field(name="column")
    title: str = field(name="title")
    groups: list[Subgroup] = field(name="groups")


class PredictorImportance(Struct, frozen=True):
    name: str = field(name="name")
    title: str = field(name="title")
    in_model: bool = field(name="in_model")
    selected_fold_count: int = field(name="folds_chosen")
    # The decrease in held-out AUC under permutation.
    importance: Estimate = field(name="importance")


class EffectCurve(Struct, frozen=True):
    """The reference patient's risk as one predictor varies. Categories have labels."""

    title: str = field(name="title")
    unit: str = field(name="unit")
    risk: Curve = field(name="risk")
    labels: list[str] = field(name="labels", default_factory=list)


class Instability(Struct, frozen=True):
    """Variation in risk when the whole procedure, selection included, is repeated."""

    repeat_count: int = field(name="repeats")
    # False when the repeats are the validation's own folds.
    resampled: bool = field(name="resampled")
    mean_shift: Estimate = field(name="mean_shift")
    reclassified_fraction: Estimate = field(name="changed_side")  # At the balanced threshold.
    # Median and central 95% of the repeats, against the final model's risk.
    spread: Curve = field(name="spread")


class LayerMetrics(Struct, frozen=True):
    """One regressor of a probability grid, evaluated on held-out patients."""

    name: str = field(name="name")
    rmse: Estimate = field(name="rmse")
    auc: Estimate = field(name="auc")
    roc: Curve = field(name="roc")


class MeanAttention(Struct, frozen=True):
    """The mean attention weight of one predictor's input position, per class."""

    title: str = field(name="title")
    events: Estimate = field(name="events")
    non_events: Estimate = field(name="non_events")


class PanelMetrics(Struct, frozen=True):
    size: int = field(name="size")
    cost: float | None = field(name="cost")
    auc: Estimate = field(name="auc")
    log_loss: Estimate = field(name="log_loss")
    # Against the automatically selected subset.
    auc_difference: Estimate = field(name="auc_difference")
    # The cost limit that defines the panel; `size` and `cost` are then means over the folds.
    max_cost: float | UnsetType = field(name="max_cost", default=UNSET)


class Evidence(Struct, frozen=True):
    row_count: int = field(name="rows")
    # Deduplicated rows; the basis of all counts below.
    patient_count: Count = field(name="patients")
    event_count: Count = field(name="events")
    # Less than `patient_count` if a patient has several rows.
    group_count: int = field(name="people")
    metrics: dict[str, Estimate] = field(name="metrics")
    presets: dict[str, ConfusionMatrix] = field(name="presets")
    by_threshold: ThresholdTable = field(name="by_threshold")
    roc: Curve = field(name="roc")
    precision_recall: Curve = field(name="precision_recall")
    calibration: CalibrationCurves = field(name="calibration")
    risk_histogram: Histogram = field(name="risks")
    net_benefit: Curve = field(name="net_benefit")
    baseline_metrics: dict[str, Estimate] = field(name="baseline_metrics", default_factory=dict)
    baseline: Comparator | None = field(name="baseline", default=None)
    existing_scores: list[Comparator] = field(name="existing_scores", default_factory=list)
    subgroups: list[SubgroupAnalysis] = field(name="subgroups", default_factory=list)
    # The rest describes a model's development, so external validation leaves it empty.
    fold_count: int = field(name="folds", default=0)
    stability: Estimate = field(name="stability", default=Estimate())
    predictors: list[PredictorImportance] = field(name="predictors", default_factory=list)
    effects: list[EffectCurve] = field(name="effects", default_factory=list)
    instability: Instability | None = field(name="instability", default=None)
    layers: list[LayerMetrics] = field(name="layers", default_factory=list)
    attention: list[MeanAttention] = field(name="attention", default_factory=list)
    panels: list[PanelMetrics] = field(name="panels", default_factory=list)
    # If set, rates and curves refer to a population with this event rate; counts are the sample's.
    prevalence: float | UnsetType = field(name="prevalence", default=UNSET)

    @property
    def event_rate(self) -> float:
        return self.prevalence or self.event_count / self.patient_count
