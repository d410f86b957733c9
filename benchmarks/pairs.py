"""Time one fold's search for each optimiser and classifier, against the runtime estimate.

    python -m benchmarks.pairs [CLASSIFIER...] [--rows N] [--predictors N]

Budgets are the defaults. Times are CPU seconds on one thread.
"""

import argparse
from copy import replace
from functools import partial
from time import process_time

import numpy as np

from benchmarks.synthetic_data import make_synthetic_cohort
from benchmarks.timing import print_heading, print_row, time_call
from core.classifiers import CLASSIFIER_NAMES, get_classifier
from core.data.cohort import Cohort
from core.execution.events import FINAL_FOLD, EventCallback, discard_event
from core.execution.parallel import ExecutionConfig, run_tasks
from core.model.study_spec import TrainingSpec
from core.optimizers import OPTIMIZERS
from core.study.recipes import build_training_config
from core.training.runtime_estimation import estimate_stage_seconds
from core.training.selection import select_features
from core.training.subset_constraints import SubsetConstraints
from core.training.tuning import tune_hyperparameters


def time_search(
    cohort: Cohort, stage: str, classifier: str, optimizer: str, emit: EventCallback
) -> str:
    selector, tuner = (optimizer, "none") if stage == "select" else ("none", optimizer)
    training = cohort.dataset.take_rows(np.arange(cohort.row_count) % 5 > 0)
    spec = TrainingSpec("recommended", selector, classifier, tuner)

    def run_search(budget: int | None) -> None:
        config, rng = build_training_config(replace(spec, budget=budget)), np.random.default_rng(0)
        if stage == "select":
            constraints = SubsetConstraints.from_config(config, cohort.names)
            select_features(training, constraints, config, rng, discard_event, FINAL_FOLD)
        else:
            tune_hyperparameters(training, config, rng, discard_event, FINAL_FOLD)

    run_search(1)  # Warm-up: imports and compilation.
    seconds, _ = time_call(partial(run_search, None), process_time)
    stages = estimate_stage_seconds(cohort.dataset, build_training_config(spec))
    return f"{seconds:.2g} ({getattr(stages, stage):.2g})"


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("classifiers", nargs="*", default=CLASSIFIER_NAMES)
    parser.add_argument("--rows", type=int, default=300)
    parser.add_argument("--predictors", type=int, default=16)
    arguments = parser.parse_args()
    cohort = make_synthetic_cohort(arguments.rows, arguments.predictors)
    classifiers = arguments.classifiers
    # The other classifiers select features with a surrogate.
    searchable = [name for name in classifiers if get_classifier(name).surrogate_classifier is None]
    stages = ("select", "Selecting", searchable), ("tune", "Tuning", classifiers)
    for stage, title, names in stages:
        print_heading(f"{title}: seconds (estimate)", *(f"`{name}`" for name in OPTIMIZERS))
        for name in names:
            tasks = [partial(time_search, cohort, stage, name, key) for key in OPTIMIZERS]
            cells = dict(run_tasks(tasks, discard_event, ExecutionConfig()))
            print_row(f"`{name}`", *(cells[index] for index in sorted(cells)))


if __name__ == "__main__":
    main()
