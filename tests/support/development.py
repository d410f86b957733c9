"""Synthetic datasets, and model development on them."""

import numpy as np

from core.arrays import expit
from core.data.dataset import Dataset
from core.data.target import make_target
from core.model.study_spec import TrainingSpec
from core.study.recipes import build_training_config
from core.training.development import develop_model

SMALL_ENSEMBLE = {"trees": 40, "rounds": 25}


def make_synthetic_dataset(log_odds, row_count=300, column_count=8, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(row_count, column_count))
    y = (rng.random(row_count) < expit(log_odds(x))).astype(np.intp)
    return Dataset(x, make_target(y), np.arange(row_count), np.zeros(column_count, dtype=bool))


def develop_with_settings(dataset, forced_features=(), **settings):
    names = [f"x{index}" for index in range(len(dataset.is_category))]
    return develop_model(
        dataset, names, build_training_config(TrainingSpec(**settings), forced_features), 0
    )
