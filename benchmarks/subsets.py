"""Evaluate each selector's feature subsets on held-out folds.

    python -m benchmarks.subsets DATA [CLASSIFIER...] [--folds N]

DATA holds `cohorts/*.csv`. In each cohort of up to 1,000 patients and 60 predictors, the first N
folds are held out in turn, and scikit-learn refits each selector's subset on the rest.
"""

import argparse
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.metrics import get_scorer

from benchmarks.cohorts import read_cohort, read_cohort_arrays
from benchmarks.selector_cases import format_values, make_cases, make_preprocessor, make_searches
from benchmarks.timing import print_heading, print_row
from core.arrays import Z_95, Floats

MAX_ROWS, MAX_FEATURES = 1000, 60


def is_small_cohort(path: Path) -> bool:
    row_count, feature_count = read_cohort(path)[0].shape
    return row_count <= MAX_ROWS and feature_count <= MAX_FEATURES


def evaluate_subsets(name: str, path: Path, fold: int) -> Floats:
    """Shape (selectors, 2): held-out AUC and fraction of columns selected."""
    values, outcome, folds = read_cohort_arrays(path)
    test_mask, preprocessor = folds == fold, make_preprocessor()
    x, y = preprocessor.fit_transform(values[~test_mask]), outcome[~test_mask]
    x_test, y_test = preprocessor.transform(values[test_mask]), outcome[test_mask]
    results = []
    for search in make_searches(name, x, y, fold, n_jobs=1):
        mask = search()
        np.random.seed(fold)  # noqa: NPY002  scikit-learn's unseeded estimators draw from it.
        model = clone(make_cases()[name].estimator).fit(x[:, mask], y)
        results.append((get_scorer("roc_auc")(model, x_test[:, mask], y_test), mask.mean()))
    return np.array(results)


def format_mean_with_margin(differences: Floats) -> str:
    margin = Z_95 * differences.std(ddof=1) / np.sqrt(len(differences))
    return f"{differences.mean():+.3f} ± {margin:.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("classifiers", nargs="*", default=make_cases())
    parser.add_argument("--folds", type=int, choices=range(1, 6), default=2)
    arguments = parser.parse_args()
    paths = list(filter(is_small_cohort, sorted((arguments.data / "cohorts").glob("*.csv"))))
    splits = [(path, fold) for path in paths for fold in range(arguments.folds)]
    print(f"{len(splits)} splits. Triples are ours / sklearn-genetic-opt / NiaPy.")
    print_heading("Classifier", "Held-out AUC", "Ours − genetic", "Ours − NiaPy", "Kept")
    for name in arguments.classifiers:
        results = Parallel(-1)(delayed(evaluate_subsets)(name, *split) for split in splits)
        auc, selected = np.array(results).T
        mean_aucs = format_values(auc.mean(axis=1), ".3f")
        differences = map(format_mean_with_margin, auc[0] - auc[1:])
        print_row(name, mean_aucs, *differences, format_values(selected.mean(axis=1), ".0%"))


if __name__ == "__main__":
    main()
