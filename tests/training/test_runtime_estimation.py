"""Scaling of the runtime estimate. The benchmarks measure its accuracy."""

from copy import replace
from functools import cache

import numpy as np
import pytest

from core.classifiers import CLASSIFIER_NAMES
from core.data.dataset import Dataset
from core.data.target import make_target
from core.model.study_spec import TrainingSpec
from core.study.recipes import build_training_config
from core.training.runtime_estimation import estimate_operation_seconds, estimate_stage_seconds


@cache
def make_dataset(row_count, feature_count):
    values = np.random.default_rng(0).integers(6, size=(row_count, feature_count)).astype(float)
    return Dataset(
        values,
        make_target(np.arange(row_count) % 2),
        np.arange(row_count),
        np.zeros(feature_count, dtype=bool),
    )


@pytest.mark.parametrize("classifier", CLASSIFIER_NAMES)
def test_estimate_increases_with_row_and_feature_count(classifier):
    config = build_training_config(TrainingSpec(classifier=classifier, tuner="pso"))
    tiny, small, long, wide = (
        estimate_stage_seconds(make_dataset(*shape), config).per_model
        for shape in [(20, 1), (300, 10), (100_000, 10), (300, 3000)]
    )
    assert 0 < tiny < small < min(long, wide)


def test_estimate_counts_one_hot_columns():
    numeric, config = (
        make_dataset(300, 10),
        build_training_config(TrainingSpec(classifier="logistic")),
    )
    categorical = replace(numeric, is_category=np.ones(10, dtype=bool))
    assert (
        estimate_stage_seconds(categorical, config).fit
        == estimate_stage_seconds(make_dataset(300, 60), config).fit
    )


def test_subsampled_search_is_estimated_at_the_subsample_size():
    def compute_cost_ratio(row_count):
        return estimate_operation_seconds(
            "svm", "subset", row_count, 8
        ) / estimate_operation_seconds("svm", "subset", 250, 8)

    # SVM searches subsample to 600 rows, and kernel cost is superlinear in rows.
    assert compute_cost_ratio(600) > 600 / 250
    # Only a rare outcome enlarges the subsample; that range is extrapolated linearly.
    assert compute_cost_ratio(1200) == pytest.approx(2 * compute_cost_ratio(600))
