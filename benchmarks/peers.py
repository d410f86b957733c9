"""Time predictor selection against sklearn-genetic-opt and NiaPy.

    python -m benchmarks.peers DATA [CLASSIFIER...]

DATA holds `cohorts/wdbc.csv` and `cohorts/z-alizadeh.csv`. The ratio is against the faster peer at
the faster of its `n_jobs` settings, on 70% of each table.
"""

import argparse
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.model_selection import cross_val_score, train_test_split

from benchmarks.cohorts import read_cohort_arrays
from benchmarks.selector_cases import (
    CV,
    format_values,
    make_cases,
    make_preprocessor,
    make_searches,
    select_with_riskswarm,
)
from benchmarks.timing import print_heading, print_row, time_call
from core.arrays import Floats, Ints
from core.data.cohort import build_cohort
from core.data.examples import load_example


def load_datasets(directory: Path) -> dict[str, tuple[Floats, Ints]]:
    cleveland = build_cohort(*load_example("cleveland")).dataset
    return {
        "Cleveland": (cleveland.values, cleveland.target.labels),
        "WDBC": read_cohort_arrays(directory / "wdbc.csv")[:2],
        "Z-Alizadeh": read_cohort_arrays(directory / "z-alizadeh.csv")[:2],
    }


def find_fastest_n_jobs(estimator: Any, x: Floats, y: Ints) -> int:
    """Both peers pass `n_jobs` to scikit-learn's cross-validation, so time that, warmed up."""

    def time_cross_validation(n_jobs: int) -> float:
        validate = partial(cross_val_score, estimator, x[:, ::2], y, cv=CV, n_jobs=n_jobs)
        validate()
        times = [time_call(validate)[0]]
        while sum(times) < 0.3:
            times.append(time_call(validate)[0])
        return float(np.median(times))

    return min((1, -1), key=time_cross_validation)


def main() -> None:
    cases = make_cases()
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("classifiers", nargs="*", default=cases)
    arguments = parser.parse_args()
    seconds_heading = "Seconds: ours / sklearn-genetic-opt / NiaPy"
    print_heading("Classifier", "Table", "Candidates", seconds_heading, "Ratio", "Target")
    cohorts = load_datasets(arguments.data / "cohorts")
    for name in arguments.classifiers:
        case = cases[name]
        for table, (x, y) in cohorts.items():
            target = case.target_speedups[table != "Cleveland"]
            x, _, y, _ = train_test_split(x, y, test_size=0.3, stratify=y, random_state=0)
            x = make_preprocessor().fit_transform(x)
            with warnings.catch_warnings(action="ignore"):
                n_jobs = find_fastest_n_jobs(case.estimator, x, y)
            select_with_riskswarm(name, x, y, 0, 2)  # Warm-up: imports and compilation.
            seconds = [time_call(search)[0] for search in make_searches(name, x, y, 0, n_jobs)]
            ratio = min(seconds[1:]) / seconds[0]
            status = f"{target}×" if ratio >= target else f"{target}×, missed"
            times = format_values(seconds, ".3g")
            print_row(name, table, case.budget, times, f"{ratio:.1f}×", status)


if __name__ == "__main__":
    main()
