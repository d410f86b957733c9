"""Named recipes, and the resolution of requested settings into a `TrainingConfig`."""

from collections.abc import Collection, Mapping
from copy import replace
from dataclasses import dataclass, field
from math import isfinite

import msgspec
from msgspec import UNSET, Struct
from msgspec.structs import fields

from ..classifiers import get_classifier
from ..errors import RiskSwarmError
from ..model.config import Loss, PreprocessingConfig, TrainingConfig
from ..model.study_spec import TrainingSpec
from ..optimizers import OPTIMIZERS
from .param_ranges import validate_params
from .prevalence import validate_prevalence

DEFAULT_SELECTOR = "pso"
MAX_CANDIDATES = 1_000_000
# Integer field of `TrainingSpec` and `TrainingConfig` -> (minimum, maximum).
FIELD_LIMITS = {
    "budget": (1, MAX_CANDIDATES),
    "tuning_budget": (1, MAX_CANDIDATES),
    "inner_fold_count": (2, 20),
    "outer_fold_count": (2, 20),
    "seed": (0, 2**32 - 1),
    "max_features": (1, MAX_CANDIDATES),
    "panel_size": (1, MAX_CANDIDATES),
}


@dataclass(frozen=True)
class Recipe:
    """The first of `classifiers` and of `tuners` is the default; the rest are its variants."""

    label: str
    summary: str
    selector: str
    classifiers: tuple[str, ...]
    tuners: tuple[str, ...] = ("none",)
    preprocessing: PreprocessingConfig | None = None  # None uses the classifier's scaling.
    selection_loss: Loss | None = None
    tuning_loss: Loss = "log-loss"
    surrogate_classifier: str | None = None
    tuning_budget: int | None = None  # None uses the classifier's default.
    params: Mapping[str, Mapping[str, float]] = field(default_factory=dict)  # By classifier.


RECIPES = {
    "recommended": Recipe(
        "Recommended",
        "A swarm picks a short list of predictors, and a blend of regression and tree models "
        "turns them into a risk.",
        selector=DEFAULT_SELECTOR,
        classifiers=("ensemble",),
    ),
    "hgsapso": Recipe(
        "Hybrid swarm tuning (HGSAPSO)",
        "Keeps every predictor and tunes a classifier for accuracy, sensitivity and specificity "
        "at once.",
        selector="none",
        classifiers=("ann", "svm", "knn", "tree"),
        tuners=("hgsapso", "pso", "gsa"),
        preprocessing=PreprocessingConfig("min-max"),
        tuning_loss="three-objective",
        tuning_budget=1000,
        params={"svm": {"linear": 1.0}},
    ),
    "sflodl-dss": Recipe(
        "Frog leaping with a recurrent network (SFLODL-DSS)",
        "Frog leaping picks the predictors, and bacterial foraging tunes a network that "
        "compresses and then reads them.",
        selector="sflo",
        classifiers=("aegru",),
        tuners=("bfo",),
        preprocessing=PreprocessingConfig("min-max"),
        selection_loss="error",
        tuning_loss="error",
        surrogate_classifier="knn",
    ),
    "probability-grid": Recipe(
        "Probability grid",
        "Ten regression models each give an opinion, and a second model weighs them.",
        selector="none",
        classifiers=("grid-svm", "grid-ann"),
        preprocessing=PreprocessingConfig("standard", complete_cases=True),
    ),
    "fshdl-hddc": Recipe(
        "Squirrel search with an attention network (FSHDL-HDDC)",
        "Sets aside unusual training patients, picks predictors by squirrel search, and trains a "
        "network that learns which of them to attend to.",
        selector="eo-ssa",
        classifiers=("acnn-lstm",),
        preprocessing=PreprocessingConfig("min-max", residual_filter=True),
        selection_loss="error",
        surrogate_classifier="knn",
    ),
    "eho-inception": Recipe(
        "Elephant herding with an Inception network",
        "Elephant herding picks the predictors for a deep convolutional network.",
        selector="eho",
        classifiers=("inception-resnet", "cnn", "resnet"),
        preprocessing=PreprocessingConfig(
            "min-max", complete_cases=True, neighbour_imputation=True
        ),
        selection_loss="error",
        surrogate_classifier="knn",
    ),
}


def build_training_config(
    training: TrainingSpec, forced_features: tuple[str, ...] = (), prevalence: float | None = None
) -> TrainingConfig:
    """Validate `training` and fill its unset fields from the recipe."""
    training = coerce_field_types(training)
    _validate_choice("recipe", training.recipe, RECIPES)
    base = RECIPES[training.recipe]
    selector = training.selector or base.selector
    classifier = training.classifier or base.classifiers[0]
    tuner = training.tuner or base.tuners[0]
    _validate_choice("selector", selector, [*OPTIMIZERS, "none"])
    _validate_choice("tuner", tuner, [*OPTIMIZERS, "none"])
    model = get_classifier(classifier)
    is_variant = classifier in base.classifiers and tuner in (*base.tuners, "none")
    surrogate = model.surrogate_classifier and (
        base.surrogate_classifier or model.surrogate_classifier
    )
    default_budget = (is_variant and base.tuning_budget) or model.tuning_budget
    config = TrainingConfig(
        recipe=training.recipe if is_variant and selector == base.selector else "custom",
        selector=selector,
        classifier=classifier,
        tuner=tuner,
        scoring_classifier=classifier if training.skip_surrogate else surrogate or classifier,
        preprocessing=base.preprocessing or PreprocessingConfig(model.scaling),
        selection_loss=base.selection_loss
        or ("reference" if classifier == "ensemble" else "log-loss"),
        tuning_loss=base.tuning_loss,
        tuning_budget=_resolve_tuning_budget(default_budget, selector, training.budget),
        params={**base.params.get(classifier, {}), **training.params},
        forced_features=forced_features,
        clinical_tests=training.clinical_tests,
        max_cost=UNSET if training.max_cost is None else training.max_cost,
        panel_cost=UNSET if training.panel_cost is None else training.panel_cost,
        prevalence=UNSET if prevalence is None else validate_prevalence(prevalence),
    )
    limits = {
        name: value for name in FIELD_LIMITS if (value := getattr(training, name)) is not None
    }
    return _validate_config(replace(config, **limits))


def coerce_field_types[T: Struct](section: T) -> T:
    """Check the types of a spec built in Python, converting lists and NumPy scalars."""
    try:
        document = msgspec.to_builtins(section, enc_hook=lambda value: value.tolist())
        return msgspec.convert(document, type(section), strict=False)
    except (msgspec.ValidationError, AttributeError, TypeError) as error:
        raise RiskSwarmError(f"Invalid setting: {str(error).replace('`$.', '`')}.") from error


def _resolve_tuning_budget(default_budget: int, selector: str, budget: int | None) -> int:
    if budget is None:
        return default_budget
    return budget if selector == "none" else min(budget, default_budget)


def _validate_choice(kind: str, name: str, allowed: Collection[str]) -> None:
    if name not in allowed:
        raise RiskSwarmError(f"There is no {kind} '{name}'. Choose from: {', '.join(allowed)}.")


def _validate_config(config: TrainingConfig) -> TrainingConfig:
    for field_info in fields(TrainingSpec):
        if field_info.name not in FIELD_LIMITS:
            continue
        (low, high), value = FIELD_LIMITS[field_info.name], getattr(config, field_info.name)
        if field_info.name == "panel_size":
            high = config.max_features or high
        if value is not None and not low <= value <= high:
            raise RiskSwarmError(
                f"The setting '{field_info.encode_name}' must be between {low} and {high:,}, "
                f"not {value}."
            )
    if config.selector == "none" and (config.max_features or config.panel_size):
        raise RiskSwarmError("A limit on predictors needs a selector to choose them; it is 'none'.")
    validate_params(config.classifier, config.params)
    _validate_costs(config)
    return config


def _validate_costs(config: TrainingConfig) -> None:
    for name, limit in (("max_cost", config.max_cost), ("panel_cost", config.panel_cost)):
        if limit is UNSET:
            continue
        if not (isfinite(limit) and limit >= 0):
            raise RiskSwarmError(f"The setting '{name}' must be zero or more, not {limit}.")
        if not config.clinical_tests:
            raise RiskSwarmError(f"The setting '{name}' needs the costs of the tests (--costs).")
        if config.selector == "none":
            raise RiskSwarmError(f"The setting '{name}' needs a selector; it is 'none'.")
    if config.panel_cost is not UNSET and config.panel_size:
        raise RiskSwarmError("Set only one of 'panel_size' and 'panel_cost'.")
    test_predictors = [name for test in config.clinical_tests for name in test.predictors]
    for test in config.clinical_tests:
        if not (isfinite(test.cost) and test.cost >= 0):
            raise RiskSwarmError(f"The cost of '{test.name}' must be a number, zero or more.")
        for name in test.predictors:
            if test_predictors.count(name) > 1:
                raise RiskSwarmError(f"'{name}' is listed under more than one test.")
