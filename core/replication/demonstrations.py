"""Four evaluation biases that inflate accuracy. None is a performance estimate."""

from collections.abc import Callable, Sequence
from copy import replace

import numpy as np

from ..arrays import Bools, Floats, expit
from ..classifiers import get_classifier
from ..data.dataset import Dataset
from ..data.splitting import make_test_masks
from ..model.config import PreprocessingConfig
from ..model.pipeline import FittedPipeline
from ..model.preprocessing import FeatureEncoding
from ..model.study_spec import TrainingSpec
from ..study.recipes import build_training_config
from ..training.fitting import fit_pipelines, preprocess_dataset
from ..training.row_filters import find_outliers
from .protocols import FOLD_COUNT, compute_accuracy, make_random_test_mask
from .results import Demonstration

type RowFilter = Callable[[Dataset], Dataset] | None

SPLIT_COUNT = 1000
FILTER_CUTOFF = 2.0
DUPLICATED_ROW_COUNT = 1025  # The size of a widely shared copy of the Cleveland table.


def demonstrate_split_variance(dataset: Dataset, rng: np.random.Generator) -> Demonstration:
    test_masks = [make_random_test_mask(dataset, 0.8, rng) for _ in range(SPLIT_COUNT)]
    models = _fit_models("logistic", dataset, test_masks)
    pairs = zip(models, test_masks, strict=True)
    accuracies = [_measure_accuracy(model, dataset.take_rows(mask)) for model, mask in pairs]
    return Demonstration(
        "A lucky split",
        "A test set of about 60 patients is small, so its accuracy swings with who happens to "
        f"land in it. We split the table 80/20 at random {SPLIT_COUNT:,} times and fitted the same "
        "logistic regression each time.",
        "The luckiest split",
        float(np.max(accuracies)),
        "The mean of all splits",
        float(np.mean(accuracies)),
    )


def demonstrate_resubstitution(dataset: Dataset, rng: np.random.Generator) -> Demonstration:
    test_masks = make_test_masks(dataset.target, dataset.groups, 5, rng)
    models = _fit_models("forest", dataset, test_masks)
    return Demonstration(
        "Scoring the training patients",
        "A flexible model remembers the patients that it learned from. We trained a fully grown "
        "forest on 80% of the table, five times, and scored it with and without those patients.",
        "All patients scored",
        float(np.mean([_measure_accuracy(model, dataset) for model in models])),
        "Only the unseen 20%",
        _measure_held_out_accuracy(models, dataset, test_masks),
    )


def demonstrate_filter_leakage(dataset: Dataset, rng: np.random.Generator) -> Demonstration:
    def drop_outliers(subset: Dataset) -> Dataset:
        encoding = FeatureEncoding.from_dataset(subset)
        _, design = preprocess_dataset(subset, PreprocessingConfig("standard"), encoding)
        is_outlier = find_outliers(design.x, design.target, FILTER_CUTOFF, max_fraction=1)
        return subset.take_rows(~is_outlier)

    return Demonstration(
        "Filtering before splitting",
        "A filter for outliers that reads the outcome removes the patients who are hardest to "
        "call. We dropped those more than two standard errors from a straight-line fit, and "
        "cross-validated a logistic regression.",
        "Whole table filtered first",
        _cross_validate("logistic", drop_outliers(dataset), rng),
        "Training patients only",
        _cross_validate("logistic", dataset, rng, drop_outliers),
    )


def demonstrate_duplicate_leakage(dataset: Dataset, rng: np.random.Generator) -> Demonstration:
    indices = np.resize(rng.permutation(len(dataset.target)), DUPLICATED_ROW_COUNT)
    duplicates = dataset.take_rows(indices)
    ungrouped = replace(duplicates, groups=np.arange(DUPLICATED_ROW_COUNT))
    return Demonstration(
        "Copied rows",
        "When a table repeats its rows, a test patient's twin is usually among the training "
        f"patients. We repeated the table's rows to make {DUPLICATED_ROW_COUNT:,}, and "
        "cross-validated a fully grown forest.",
        "Rows split at random",
        _cross_validate("forest", ungrouped, rng),
        "Copies kept together",
        _cross_validate("forest", duplicates, rng),
    )


DEMONSTRATIONS = (
    demonstrate_split_variance,
    demonstrate_resubstitution,
    demonstrate_filter_leakage,
    demonstrate_duplicate_leakage,
)


def _fit_models(
    classifier: str, dataset: Dataset, test_masks: Sequence[Bools], row_filter: RowFilter = None
) -> list[FittedPipeline]:
    config = build_training_config(TrainingSpec(selector="none", classifier=classifier))
    # Most libraries default to fully grown trees, which overfit the training rows.
    params = {**get_classifier(classifier).defaults, "min_leaf": 1}
    train_sets = [dataset.take_rows(~mask) for mask in test_masks]
    if row_filter:
        train_sets = list(map(row_filter, train_sets))
    encoding = FeatureEncoding.from_dataset(dataset)
    return fit_pipelines(train_sets, encoding, config, params, config.seed)


def _predict_risk(model: FittedPipeline, values: Floats) -> Floats:
    return expit(model.predict_score(values))


def _measure_accuracy(model: FittedPipeline, dataset: Dataset) -> float:
    return compute_accuracy(dataset.target, _predict_risk(model, dataset.values))


def _measure_held_out_accuracy(
    models: Sequence[FittedPipeline], dataset: Dataset, test_masks: Sequence[Bools]
) -> float:
    risk = np.empty(len(dataset.target))
    for model, test_mask in zip(models, test_masks, strict=True):
        risk[test_mask] = _predict_risk(model, dataset.values[test_mask])
    return compute_accuracy(dataset.target, risk)


def _cross_validate(
    classifier: str, dataset: Dataset, rng: np.random.Generator, row_filter: RowFilter = None
) -> float:
    test_masks = make_test_masks(dataset.target, dataset.groups, FOLD_COUNT, rng)
    models = _fit_models(classifier, dataset, test_masks, row_filter)
    return _measure_held_out_accuracy(models, dataset, test_masks)
