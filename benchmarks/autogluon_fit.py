"""Fit AutoGluon on some folds of one cohort. `recommended.py` runs this in its own environment.

python -m benchmarks.autogluon_fit COHORT.csv FOLD...
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from autogluon.tabular import TabularPredictor

from benchmarks.cohorts import read_cohort

MODELS = ("GBM", "CAT", "RF", "XT", "LR", "NN_TORCH")
TIME_LIMIT_SECONDS = 20


def main() -> None:
    x, y, folds = read_cohort(Path(sys.argv[1]))
    results = []
    for fold in map(int, sys.argv[2:]):
        with TemporaryDirectory() as directory:
            started = perf_counter()
            predictor = TabularPredictor(
                "outcome", eval_metric="log_loss", path=directory, verbosity=0
            )
            predictor.fit(
                x.assign(outcome=y)[folds != fold],
                hyperparameters={model: {} for model in MODELS},
                num_bag_folds=5,
                time_limit=TIME_LIMIT_SECONDS,
                ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
            )
            seconds = perf_counter() - started
            risk = predictor.predict_proba(x[folds == fold])[1].tolist()
        results.append({"fold": fold, "seconds": seconds, "risk": risk})
    print(json.dumps(results))


if __name__ == "__main__":
    main()
