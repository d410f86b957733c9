"""Measure the coverage of per-patient 95% risk intervals in simulated cohorts.

python -m benchmarks.interval_coverage [CLASSIFIER...] [--rows N...] [--truths NAME...]
    [--cohorts N] [--selector NAME] [--seed N]
"""

import argparse
from collections.abc import Callable
from itertools import product

import numpy as np

from benchmarks.timing import print_heading, print_row
from core.arrays import MIN_RISK, Floats, expit
from core.classifiers import CLASSIFIER_NAMES
from core.data.dataset import Dataset
from core.data.target import make_target
from core.model.study_spec import TrainingSpec
from core.study.recipes import build_training_config
from core.training.development import develop_model
from core.training.interval_fitting import add_intervals

TEST_ROW_COUNT = 400
IS_CATEGORY = np.array([False] * 6 + [True] * 2)
# Name -> the true log-odds, given the columns.
TRUTHS: dict[str, Callable[[Floats], Floats]] = {
    "straight": lambda x: [0.9, -0.7, 0.4, 0.2, 0, 0, 0.8, 0.5] @ x - 1.1,
    # A step, a V-shape and an interaction.
    "curved": lambda x: (
        1.2 * (x[0] > 0.5) + 0.6 * np.abs(x[1]) + 0.7 * x[2] * x[6] + (x[0] + x[7]) / 2 - 1.5
    ),
    "wavy": lambda x: np.sin(2 * x[0]) + np.tanh(2 * x[1]) + 0.5 * x[2] * x[3] - 0.4,
    "rules": lambda x: 2.0 * (x[0] > 0) * (x[1] > -0.3) + 1.0 * (x[2] < -0.8) * x[6] - 1.4,
    "strong": lambda x: 2.2 * x[0] - 1.6 * x[1] + np.maximum(x[2], 0) + 1.5 * x[7] - 1,
    "rare": lambda x: 0.5 * np.exp(x[0] / 2) + 0.6 * x[1] + 0.3 * x[4] + 0.7 * x[6] - 3.4,
    "null": lambda x: 0 * x[0] - 0.5,
}


def sample_features(row_count: int, rng: np.random.Generator) -> Floats:
    """Six continuous and two binary features, from normals with correlation 0.2."""
    size = len(IS_CATEGORY)
    x = rng.multivariate_normal(np.zeros(size), 0.2 + 0.8 * np.eye(size), row_count)
    return np.where(IS_CATEGORY, x > 0.3, x)


def compute_coverage(
    training: TrainingSpec, truth: str, row_count: int, cohort_count: int
) -> tuple[float, float]:
    """The fraction of new patients whose interval holds their true risk, and its mean width."""
    config, results = build_training_config(training), []
    for index in range(cohort_count):
        rng = np.random.default_rng([config.seed, index, row_count])
        y = np.zeros(row_count, dtype=np.intp)
        while min(y.sum(), row_count - y.sum()) < 5:  # Training refuses such a cohort.
            x = sample_features(row_count, rng)
            y = rng.binomial(1, expit(TRUTHS[truth](x.T)))
        dataset = Dataset(x, make_target(y), np.arange(row_count), IS_CATEGORY)
        model = develop_model(dataset, list("abcdefgh"), config, index)
        x_test = sample_features(TEST_ROW_COUNT, rng)
        _, low, high = add_intervals(dataset, model).pipeline.predict_interval(
            x_test[:, model.selected_indices]
        )
        true_risk = expit(TRUTHS[truth](x_test.T)).clip(MIN_RISK, 1 - MIN_RISK)
        results.append((np.mean((low <= true_risk) & (true_risk <= high)), np.mean(high - low)))
    coverage, width = np.mean(results, axis=0)
    return coverage, width


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("classifiers", nargs="*", default=CLASSIFIER_NAMES)
    parser.add_argument("--rows", type=int, nargs="+", default=[60, 300, 1500])
    parser.add_argument("--truths", nargs="+", choices=TRUTHS, default=["straight", "curved"])
    parser.add_argument("--cohorts", type=int, default=10)
    parser.add_argument("--selector")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print("Coverage of the true risk (mean width in percentage points)\n")
    print_heading("Classifier", "Truth", *(f"{count:,} patients" for count in options.rows))
    for classifier, truth in product(options.classifiers, options.truths):
        training = TrainingSpec(classifier=classifier, selector=options.selector, seed=options.seed)
        results = [
            compute_coverage(training, truth, row_count, options.cohorts)
            for row_count in options.rows
        ]
        cells = [f"{coverage:.0%} ({100 * width:.0f})" for coverage, width in results]
        print_row(f"`{classifier}`", truth, *cells)


if __name__ == "__main__":
    main()
