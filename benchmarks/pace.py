"""Measure each classifier's operation times, which are the basis of runtime estimates.

python -m benchmarks.pace [CLASSIFIER...]
"""

import json
import sys
from functools import partial
from time import process_time

import numpy as np

from benchmarks.timing import time_call
from core.classifiers import CLASSIFIER_NAMES, get_classifier
from core.data.dataset import Dataset
from core.data.splitting import make_test_masks
from core.data.target import make_target
from core.execution.events import EventCallback, discard_event
from core.execution.tasks import run_task_inline
from core.model.study_spec import TrainingSpec
from core.study.recipes import build_training_config
from core.training.fitting import fit_calibrated, preprocess_splits
from core.training.runtime_estimation import MEASURED_SHAPES, TIMINGS_PATH, measure_probe_seconds
from core.training.tuning import HOLDOUT_FOLD_COUNT

SLOW_FIT_SECONDS = 0.5  # Above this, fewer candidates are timed.


def make_dataset(row_count: int, feature_count: int) -> Dataset:
    rng = np.random.default_rng(0)
    values = rng.normal(size=(row_count, feature_count)).round(1)
    values[:, ::3] = values[:, ::3] > 0
    y = rng.logistic(size=row_count) < values[:, :5].sum(axis=1) - 1.5
    is_category = np.zeros(feature_count, dtype=bool)
    return Dataset(values, make_target(y), np.arange(row_count), is_category)


def time_operations(
    name: str, row_count: int, feature_count: int, emit: EventCallback
) -> dict[str, float]:
    classifier, config = get_classifier(name), build_training_config(TrainingSpec(classifier=name))
    dataset, rng = make_dataset(row_count, feature_count), np.random.default_rng(0)
    params = classifier.defaults
    seconds = {}
    fit = partial(fit_calibrated, dataset, config, params, rng)
    seconds["fit"], _ = time_call(fit, process_time)
    count = 2 if seconds["fit"] > SLOW_FIT_SECONDS else 12

    dataset = dataset.subsample_rows(classifier.max_search_rows, rng)
    test_masks = make_test_masks(dataset.target, dataset.groups, 5, rng)
    splits = preprocess_splits(dataset, test_masks, config.preprocessing)
    masks = rng.random((count, feature_count)) < 0.5
    masks[:, 0] = True
    score = classifier.scorer(splits, 0)
    seconds["subset"] = time_call(lambda: score(masks, [params] * count), process_time)[0] / count
    if classifier.tunes_on_holdout:
        holdout = make_test_masks(dataset.target, dataset.groups, HOLDOUT_FOLD_COUNT, rng)[:1]
        score = classifier.scorer(preprocess_splits(dataset, holdout, config.preprocessing), 0)
    dimensions = classifier.space.items()
    candidates = [
        {**params, **{key: dimension.decode(rng.random()) for key, dimension in dimensions}}
        for _ in range(count)
    ]
    score_settings = partial(score, np.ones_like(masks), candidates)
    seconds["setting"] = time_call(score_settings, process_time)[0] / count
    return seconds


def main() -> None:
    table = json.loads(TIMINGS_PATH.read_text(encoding="utf-8")) if TIMINGS_PATH.exists() else {}
    for name in sys.argv[1:] or CLASSIFIER_NAMES:
        # The first size is a warm-up for imports and compilation.
        _, *timings = (
            run_task_inline(partial(time_operations, name, *size), discard_event)
            for size in [(60, 4), *MEASURED_SHAPES]
        )
        probe_seconds = measure_probe_seconds()
        table[name] = {
            operation: [float(f"{timing[operation] / probe_seconds:.2g}") for timing in timings]
            for operation in timings[0]
        }
        print(name, table[name], flush=True)
        lines = [f" {json.dumps(key)}: {json.dumps(value)}" for key, value in table.items()]
        TIMINGS_PATH.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
