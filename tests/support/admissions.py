"""Simulated admissions, with a study that derives BMI and age from their raw columns."""

import numpy as np
import pandas as pd

from core.arrays import expit
from core.data.cohort_spec import CohortDecisions, OutcomeSpec
from core.data.derivation import Derivation
from core.model.study_spec import StudySpec, TrainingSpec

BMI = Derivation("bmi", "weight / (height / 100) ** 2", "kg/m²")
AGE = Derivation("age", "years(born, admitted)", "years")
SPEC = StudySpec(
    outcome=OutcomeSpec("died", ("yes",)),
    cohort=CohortDecisions(
        excluded_features=("height", "weight", "ward"),
        eligibility=("age >= 18", "ward != 'obstetric'"),
        derived=(BMI, AGE),
    ),
    training=TrainingSpec(selector="none", classifier="logistic", outer_fold_count=2),
)


def make_admissions(row_count=500, seed=0):
    rng = np.random.default_rng(seed)
    height, bmi = rng.normal(170, 9, row_count).round(), rng.normal(27, 4, row_count)
    age = rng.uniform(12, 90, row_count)
    has_died = rng.random(row_count) < expit((bmi - 27) / 5 + (age - 55) / 20 - 0.5)
    follow_up_days = np.where(has_died, rng.integers(1, 30, row_count), 30)
    admitted = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 1800, row_count), "D")
    return pd.DataFrame(
        {
            "born": admitted - pd.to_timedelta((365.25 * age).round(), "D"),
            "admitted": admitted,
            "closed": admitted + pd.to_timedelta(follow_up_days, "D"),
            "height": height,
            "weight": (bmi * (height / 100) ** 2).round(1),
            "ward": rng.choice(
                ["medical", "surgical", "obstetric", None], row_count, p=[0.5, 0.4, 0.05, 0.05]
            ),
            "follow_up_days": follow_up_days,
            "died": np.where(has_died, "yes", "no"),
        }
    )
