"""Synthetic clinical tables with an identifier, a date, categories, skew and missing values."""

import numpy as np
import pandas as pd

from core.data.cohort import Cohort, build_cohort
from core.data.cohort_spec import CohortSpec
from core.data.reader import read_table

COHORT_SPEC = CohortSpec("died", ("yes",))
SHAPES = {"small": (200, 12), "long": (200_000, 24), "wide": (150, 5000)}


def make_synthetic_frame(row_count: int, feature_count: int, seed: int = 0) -> pd.DataFrame:
    """Every sixth predictor is a category, and the first six set the risk."""
    rng = np.random.default_rng(seed)
    latent = rng.normal(size=(row_count, feature_count))
    log_odds = latent[:, :4] @ [0.9, -0.7, 0.5, 0.5] + (latent[:, 4:6] > 0.5).sum(axis=1) - 1.6
    grades = np.array(["none", "mild", "moderate", "severe"])
    columns = {}
    for index, values in enumerate(latent.T):
        if index % 6 == 5:
            cells = pd.Series(grades[np.digitize(values, [-0.5, 0.5, 1.2])])
        else:
            cells = pd.Series((np.exp(values) if index % 2 else 50 + 10 * values).round(2))
        columns[f"test_{index + 1}"] = cells.mask(rng.random(row_count) < 0.03)
    days = pd.to_timedelta(rng.integers(3000, size=row_count), "D")
    return pd.DataFrame(
        {
            "patient_id": np.arange(row_count) + seed * row_count,
            "admitted": pd.Timestamp("2015-01-01") + days,
            **columns,
            "died": np.where(rng.logistic(size=row_count) < log_odds, "yes", "no"),
        }
    )


def encode_csv(table: pd.DataFrame) -> bytes:
    return table.to_csv(index=False).encode()


def make_synthetic_cohort(row_count: int, feature_count: int) -> Cohort:
    table = read_table(encode_csv(make_synthetic_frame(row_count, feature_count)))
    return build_cohort(table, COHORT_SPEC)
