"""Cleaned cohorts with fixed folds: predictors, then `outcome` (0 or 1) and `fold`."""

# autogluon_fit.py imports this on an older Python, which cannot parse the engine.
from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from core.arrays import Floats, Ints


def read_cohort(path: Path) -> tuple[pd.DataFrame, pd.Series[int], pd.Series[int]]:
    """Predictors, outcomes and folds."""
    table = pd.read_csv(path, keep_default_na=False, na_values=[""])
    return table.drop(columns=["outcome", "fold"]), table["outcome"], table["fold"]


def read_cohort_arrays(path: Path) -> tuple[Floats, Ints, Ints]:
    """`read_cohort` as arrays, one-hot encoded with the first level dropped."""
    table, outcome, folds = read_cohort(path)
    values = pd.get_dummies(table, drop_first=True).to_numpy(float)
    return values, outcome.to_numpy(), folds.to_numpy()
