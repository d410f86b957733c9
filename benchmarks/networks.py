"""Time the deep networks: batched against serial tuning, and single fits.

    python -m benchmarks.networks [--network NAME]... [--budget N]

Both tuning modes run the same particle swarm on Cleveland, with the same training code, and so
evaluate the same candidates. Times are CPU seconds on one thread.
"""

import argparse
from functools import partial
from time import process_time
from unittest.mock import patch

import numpy as np
import torch
from numpy.random import default_rng
from threadpoolctl import threadpool_limits

from benchmarks.timing import print_heading, print_row, time_call
from core.classifiers import get_classifier
from core.classifiers.base import Classifier, DesignMatrix
from core.classifiers.networks.network import Network
from core.data.cohort import build_cohort
from core.data.examples import load_example
from core.data.target import make_target
from core.execution.events import FINAL_FOLD, discard_event
from core.model.study_spec import TrainingSpec
from core.study.recipes import build_training_config
from core.training.tuning import tune_hyperparameters

NETWORKS = ("aegru", "acnn-lstm", "cnn", "resnet", "inception-resnet")
SHAPES = ((300, 1), (300, 13), (60, 2000), (70_000, 12))
TARGET_SPEEDUP = 5


def make_design_matrix(row_count: int, column_count: int) -> DesignMatrix:
    rng = default_rng(0)
    x = rng.normal(size=(row_count, column_count))
    y = (x[:, :5].sum(axis=1) + rng.logistic(size=row_count) > 0).astype(np.intp)
    return DesignMatrix(x, make_target(y), np.arange(row_count), np.arange(column_count))


def time_fits(names: list[str]) -> None:
    print_heading("One fit", *(f"{rows:,} × {columns:,}" for rows, columns in SHAPES))
    for name in names:
        classifier = get_classifier(name)
        fit = partial(classifier.fit, params=classifier.defaults, seed=0)
        fit(make_design_matrix(40, 2))  # Warm-up: excludes imports and compilation.
        designs = (make_design_matrix(*shape) for shape in SHAPES)
        seconds = [time_call(partial(fit, design), process_time)[0] for design in designs]
        print_row(f"`{name}`", *(f"{value:.2g} s" for value in seconds))


def time_tuning(names: list[str], budget: int) -> None:
    dataset = build_cohort(*load_example("cleveland")).dataset
    headings = ("One at a time", "In stacks")
    print_heading(f"Tuning, {budget} candidates", *headings, "Ratio", "Same winner")
    for name in names:
        spec = TrainingSpec(selector="none", classifier=name, tuner="pso", tuning_budget=budget)
        config = build_training_config(spec)
        search = partial(tune_hyperparameters, dataset, config, emit=discard_event, fold=FINAL_FOLD)
        batched_seconds, batched = time_call(partial(search, default_rng(0)), process_time)
        with patch.object(Network, "scorer", Classifier.scorer):
            serial_seconds, serial = time_call(partial(search, default_rng(0)), process_time)
        ratio = f"{serial_seconds / batched_seconds:.1f}×"
        if serial_seconds < TARGET_SPEEDUP * batched_seconds:
            ratio += f" (short of {TARGET_SPEEDUP}×)"
        same = "yes" if batched.params == serial.params else "no"
        print_row(f"`{name}`", f"{serial_seconds:.1f} s", f"{batched_seconds:.1f} s", ratio, same)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--network", action="append", choices=NETWORKS)
    parser.add_argument("--budget", type=int, default=Network.tuning_budget)
    arguments = parser.parse_args(argv)
    names = arguments.network or list(NETWORKS)
    torch.set_num_threads(1)
    with threadpool_limits(1):
        time_fits(arguments.network or ["ann", "grid-svm", "grid-ann", *names])
        time_tuning(names, arguments.budget)


if __name__ == "__main__":
    main()
