"""Time training, saving, loading and scoring for each classifier on synthetic data.

python -m benchmarks.classifiers [CLASSIFIER...] [--rows N] [--predictors N] [--batch N]
"""

import argparse
from time import sleep

from benchmarks.features import render_patient_sheet
from benchmarks.synthetic_data import encode_csv, make_synthetic_cohort, make_synthetic_frame
from benchmarks.timing import print_heading, print_row, time_call
from core.classifiers import CLASSIFIER_NAMES
from core.data.cohort import Cohort
from core.execution.parallel import ExecutionConfig, start_worker_pool
from core.jobs.worker import PRELOADED_MODULES
from core.model.study_spec import TrainingSpec
from core.persistence.storage import load_model, serialize_model
from core.reporting.renderers.scored_csv import render_scored_csv
from core.study.recipes import build_training_config
from core.study.run import run_cohort_study
from core.training.runtime_estimation import estimate_study_seconds


def time_classifier(classifier: str, cohort: Cohort, batch: bytes) -> list[str]:
    config = build_training_config(TrainingSpec(classifier=classifier))
    execution = ExecutionConfig()
    estimate = estimate_study_seconds(cohort, config, execution)
    train_seconds, study = time_call(lambda: run_cohort_study(cohort, config, execution=execution))
    save_seconds, serialized = time_call(lambda: serialize_model(study.model))
    load_seconds, model = time_call(lambda: load_model(serialized))
    sleep(0.5)  # Back-to-back calls would trigger JIT compilation of the tree traversal.
    explain_seconds, _ = time_call(
        lambda: render_patient_sheet(model, cohort.table.raw_cells.head(1))
    )
    score_seconds, _ = time_call(lambda: render_scored_csv(model, model.read_file(batch)))
    cells = [f"{seconds:.2f}" for seconds in (save_seconds, load_seconds, explain_seconds)]
    return [f"{train_seconds:.1f}", f"{estimate:.1f}", *cells, f"{score_seconds:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("classifiers", nargs="*", default=CLASSIFIER_NAMES)
    parser.add_argument("--rows", type=int, default=1300)
    parser.add_argument("--predictors", type=int, default=14)
    parser.add_argument("--batch", type=int, default=100_000)
    arguments = parser.parse_args()
    cohort = make_synthetic_cohort(arguments.rows, arguments.predictors)
    batch = encode_csv(make_synthetic_frame(arguments.batch, arguments.predictors, seed=1))
    start_worker_pool(ExecutionConfig(), libraries=PRELOADED_MODULES)
    steps = ("Nested run", "Estimate", "Save", "Open", "One patient", f"{arguments.batch:,} rows")
    print_heading("Seconds", *steps)
    for classifier in arguments.classifiers:
        print_row(f"`{classifier}`", *time_classifier(classifier, cohort, batch))


if __name__ == "__main__":
    main()
