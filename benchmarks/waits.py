"""Time nested cross-validation runs against their runtime estimates, and CLI commands.

python -m benchmarks.waits DATA [--only TEXT]

DATA holds `wild/framingham.csv`, `wild/cardio_train.csv` and `wild/colon_alon.csv`.
"""

import argparse
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread

import numpy as np
import pandas as pd
import psutil

from benchmarks.timing import ROOT, print_heading, print_row, time_call, time_command
from core.data.cohort import Cohort, build_cohort
from core.data.cohort_spec import CohortSpec
from core.data.examples import load_example
from core.data.reader import read_table
from core.execution.parallel import ExecutionConfig, start_worker_pool
from core.jobs.worker import PRELOADED_MODULES
from core.model.config import TrainingConfig
from core.model.study_spec import TrainingSpec
from core.study.recipes import RECIPES, build_training_config
from core.study.run import run_cohort_study
from core.training.runtime_estimation import estimate_study_seconds

HEART_MODEL = ROOT / "models/heart.riskmodel"


def load_cohort(path: Path, outcome: str, event: str) -> Cohort:
    table = read_table(path)
    return build_cohort(table, CohortSpec(outcome or table.names[-1], (event,)))


def load_tenfold_cohort(path: Path, outcome: str) -> Cohort:
    """Ten times the rows, with jittered ages. The duplicates leak, so use it only for timing."""
    frame = pd.concat([pd.read_csv(path)] * 10)
    frame["age"] += np.random.default_rng(0).normal(size=len(frame)).round(3)
    table = read_table(frame.to_csv(index=False).encode())
    return build_cohort(table, CohortSpec(outcome, ("1",)))


def generate_study_cases(
    directory: Path,
) -> Iterator[tuple[str, Callable[[], Cohort], TrainingConfig]]:
    def load_cleveland() -> Cohort:
        return build_cohort(*load_example("cleveland"))

    logistic = build_training_config(TrainingSpec("recommended", "pso", "logistic"))
    yield "Cleveland, `pso` + `logistic`", load_cleveland, logistic
    for name in RECIPES:
        yield f"Cleveland, `{name}`", load_cleveland, build_training_config(TrainingSpec(name))
    framingham, default = directory / "framingham.csv", build_training_config(TrainingSpec())
    cardio, colon = directory / "cardio_train.csv", directory / "colon_alon.csv"
    yield "Framingham, 4,240 rows", partial(load_cohort, framingham, "TenYearCHD", "1"), default
    yield "Framingham × 10", partial(load_tenfold_cohort, framingham, "TenYearCHD"), default
    yield "70,000 rows", partial(load_cohort, cardio, "cardio", "1"), default
    yield "2,000 columns", partial(load_cohort, colon, "", "0"), default


@contextmanager
def sample_memory() -> Iterator[list[int]]:
    """The resident bytes of this process and its workers, five times a second."""
    samples: list[int] = []
    done, process = Event(), psutil.Process()

    def poll_memory() -> None:
        while not done.wait(0.2):
            with suppress(psutil.Error):
                processes = [process, *process.children(recursive=True)]
                samples.append(sum(member.memory_info().rss for member in processes))

    Thread(target=poll_memory, daemon=True).start()
    try:
        yield samples
    finally:
        done.set()


def time_study(cohort: Cohort, config: TrainingConfig) -> list[str]:
    execution = ExecutionConfig()
    start_worker_pool(execution, libraries=PRELOADED_MODULES)
    estimate = estimate_study_seconds(cohort, config, execution)
    with sample_memory() as samples:
        seconds, _ = time_call(lambda: run_cohort_study(cohort, config, execution=execution))
    return [f"{value:.1f}" for value in (seconds, estimate, max(samples, default=0) / 1e9)]


def generate_commands(
    directory: Path, data_directory: Path
) -> Iterator[tuple[str, tuple[object, ...]]]:
    cells = load_example("cleveland")[0].raw_cells
    single_row, all_rows, resampled = (directory / f"{name}.csv" for name in ("one", "all", "many"))
    cells.head(1).to_csv(single_row, index=False)
    cells.to_csv(all_rows, index=False)
    cells.sample(100_000, replace=True, random_state=0).to_csv(resampled, index=False)
    events = [f"--event={grade}" for grade in range(1, 5)]
    large = (data_directory.resolve() / "cardio_train.csv", "--outcome=cardio", "--event=1")
    yield "`--help`", ("--help",)
    yield "`predict`, one patient", ("predict", HEART_MODEL, single_row)
    yield "`predict`, 100,000 patients", ("predict", HEART_MODEL, resampled)
    yield "`inspect`, 70,000 rows", ("inspect", *large)
    yield "`report`", ("report", HEART_MODEL, "--out", directory / "report.html")
    yield "`train`, Cleveland, from cold", ("train", all_rows, "--outcome=num", *events)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", default="")
    arguments = parser.parse_args()
    data_directory = arguments.data / "wild"
    print_heading("Nested run", "Seconds", "Estimate", "Peak GB")
    for label, make_cohort, config in generate_study_cases(data_directory):
        if arguments.only in label:
            print_row(label, *time_study(make_cohort(), config))
    print_heading("Command", "Seconds, median of three")
    with TemporaryDirectory() as directory:
        for label, command in generate_commands(Path(directory), data_directory):
            if arguments.only in label:
                print_row(label, f"{np.median([time_command(*command) for _ in range(3)]):.2f}")


if __name__ == "__main__":
    main()
