"""Fit and calibrate a classifier with fixed predictors and hyperparameters."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Bools, Floats
from ..classifiers import get_classifier
from ..classifiers.base import DesignMatrix, EpochCallback, Params, Split
from ..classifiers.linear.platt_scaling import fit_platt_scaling
from ..data.dataset import Dataset
from ..data.splitting import make_test_masks
from ..data.target import Target
from ..model.config import PreprocessingConfig, TrainingConfig
from ..model.marginalization import split_incomplete_rows
from ..model.pipeline import FittedPipeline
from ..model.predictor_distribution import PredictorDistribution
from ..model.preprocessing import FeatureEncoding, Preprocessor, fit_preprocessor
from .distribution_fitting import fit_distribution, fit_marginalizer
from .missingness import find_informative_missingness
from .row_filters import filter_rows

MAX_CALIBRATION_ROWS = 20_000
IMPUTATION_DRAW_COUNT = 16


def preprocess_dataset(
    dataset: Dataset,
    preprocessing: PreprocessingConfig,
    encoding: FeatureEncoding,
    distribution: PredictorDistribution | None = None,
) -> tuple[Preprocessor, DesignMatrix]:
    filtered = filter_rows(dataset, preprocessing)
    preprocessor = fit_preprocessor(filtered, preprocessing, encoding)
    return preprocessor, make_design_matrix(filtered, preprocessor, distribution)


def make_design_matrix(
    dataset: Dataset, preprocessor: Preprocessor, distribution: PredictorDistribution | None = None
) -> DesignMatrix:
    """With `distribution`, a missing cell is its conditional mean given the row's other cells."""
    x = preprocessor.transform(dataset.values)
    if distribution is not None:
        for rows in split_incomplete_rows(dataset.values):
            values = dataset.values[rows]
            draws = distribution.sample_rows(values, IMPUTATION_DRAW_COUNT)
            was_missing = np.isnan(values).repeat(IMPUTATION_DRAW_COUNT, axis=0)
            transformed = preprocessor.transform(draws.reshape(was_missing.shape), was_missing)
            means = transformed.reshape(*draws.shape[:2], -1).mean(axis=1)
            x[rows] = np.where(np.isnan(values)[:, preprocessor.feature_indices], means, x[rows])
    return DesignMatrix(x, dataset.target, dataset.groups, preprocessor.feature_indices)


def preprocess_splits(
    dataset: Dataset, test_masks: Sequence[Bools], preprocessing: PreprocessingConfig
) -> list[Split]:
    encoding = FeatureEncoding.from_dataset(dataset)
    splits = []
    for test_mask in test_masks:
        # Fit per fold, so that test rows do not leak into the preprocessor.
        preprocessor, train = preprocess_dataset(
            dataset.take_rows(~test_mask), preprocessing, encoding
        )
        splits.append(Split(train, make_design_matrix(dataset.take_rows(test_mask), preprocessor)))
    return splits


def fit_pipelines(
    datasets: Sequence[Dataset],
    encoding: FeatureEncoding,
    config: TrainingConfig,
    params: Params,
    seed: int,
    distribution: PredictorDistribution | None = None,
) -> list[FittedPipeline]:
    """Fit one uncalibrated pipeline per dataset, batched if the classifier supports it."""
    preprocessed = [
        preprocess_dataset(dataset, config.preprocessing, encoding, distribution)
        for dataset in datasets
    ]
    designs = [design for _, design in preprocessed]
    states = get_classifier(config.classifier).fit_batch(designs, params, seed)
    pairs = zip(preprocessed, states, strict=True)
    return [
        FittedPipeline(preprocessor, config.classifier, state) for (preprocessor, _), state in pairs
    ]


def fit_calibrated(
    dataset: Dataset,
    config: TrainingConfig,
    params: Params,
    rng: np.random.Generator,
    on_epoch: EpochCallback = None,
) -> tuple[FittedPipeline, Target, Floats]:
    """Return the calibrated pipeline, and the target and out-of-fold scores that calibrate it."""
    classifier, encoding = get_classifier(config.classifier), FeatureEncoding.from_dataset(dataset)
    seed, distribution = draw_seed(rng), fit_distribution(dataset)
    imputer = None if config.preprocessing.has_published_imputation else distribution
    if imputer and (is_missing := np.isnan(dataset.values)).any():
        _, design = preprocess_dataset(dataset, config.preprocessing, encoding)
        encoding = encoding.add_missing_indicators(find_informative_missingness(is_missing, design))
    preprocessor, design = preprocess_dataset(dataset, config.preprocessing, encoding, imputer)
    state, scores = classifier.fit_and_cross_score(design, params, seed, on_epoch)
    line = (0.0, 1.0)
    # Calibration must include filtered rows, because new patients are not filtered.
    if scores is None or len(scores) != len(dataset.target):
        dataset = dataset.subsample_rows(MAX_CALIBRATION_ROWS, rng)
        test_masks = make_test_masks(
            dataset.target, dataset.groups, classifier.calibration_folds, rng
        )
        train_sets = [dataset.take_rows(~test_mask) for test_mask in test_masks]
        models = fit_pipelines(train_sets, encoding, config, params, seed, imputer)
        scores = np.empty(len(dataset.target))
        for model, test_mask in zip(models, test_masks, strict=True):
            test = make_design_matrix(dataset.take_rows(test_mask), model.preprocessor, imputer)
            scores[test_mask] = classifier.score(model.state, test.x)
        line = fit_platt_scaling(dataset.target, scores)
    marginalizer = fit_marginalizer(distribution, dataset, scores, *line)
    pipeline = FittedPipeline(preprocessor, config.classifier, state, *line, marginalizer)
    return pipeline, dataset.target, scores


def draw_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**30))
