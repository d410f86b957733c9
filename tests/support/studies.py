"""Simulated data and cached, fast studies shared by test modules."""

from functools import cache

import numpy as np
import pandas as pd

from core.arrays import expit
from core.data.cohort import build_cohort
from core.data.cohort_spec import CohortSpec
from core.data.examples import load_example
from core.data.reader import read_table
from core.execution.parallel import ExecutionConfig
from core.model.study_spec import TrainingSpec
from core.study.recipes import build_training_config
from core.study.run import run_cohort_study

SINGLE_PROCESS = ExecutionConfig(jobs=1)
COHORT_SPEC = CohortSpec("outcome", ("yes",))


def make_fast_config(classifier="logistic", **settings):
    return build_training_config(
        TrainingSpec(selector="none", classifier=classifier, **{"outer_fold_count": 2} | settings)
    )


@cache
def get_heart_study(classifier="logistic"):
    cohort = build_cohort(*load_example("cleveland"))
    return run_cohort_study(cohort, make_fast_config(classifier), execution=SINGLE_PROCESS)


def make_clinical_frame(row_count=400, seed=0, intercept=0.0, slope=1.0):
    """Simulate patients whose true log-odds are intercept + slope × a fixed linear predictor."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.normal(60, 10, row_count).round(1),
            "cholesterol": rng.normal(220, 30, row_count).round(1),
            "marker": rng.lognormal(0, 0.7, row_count).round(3),
            "smoking": rng.choice(["never", "former", "current"], row_count),
        }
    )
    log_odds = (frame.age - 60) / 10 + np.log(frame.marker) + (frame.smoking == "current") - 0.5
    had_event = rng.random(row_count) < expit(intercept + slope * log_odds)
    return frame.assign(outcome=np.where(had_event, "yes", "no"))


def make_table(frame, name="clinic.csv"):
    return read_table(frame.to_csv(index=False).encode(), name)


@cache
def get_clinical_study(classifier="logistic"):
    cohort = build_cohort(make_table(make_clinical_frame()), COHORT_SPEC)
    return run_cohort_study(cohort, make_fast_config(classifier), execution=SINGLE_PROCESS)
