"""Evaluate held-out predictions against covariates: subgroups and existing scores."""

import re
from copy import replace

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..data.cohort import Cohort
from ..data.column import Column
from ..evidence.comparators import compare_with_score
from ..evidence.predictions import HeldOutPredictions
from ..evidence.results import Comparator, SubgroupAnalysis
from ..evidence.subgroups import evaluate_subgroups

MAX_DEFAULT_SUBGROUPS = 4
_SUBGROUP_NAME_PATTERN = re.compile(
    r"(?<![a-z])(sex|gender|male|female|age|site|hospital|cent(re|er)|race|ethnic\w*)(?![a-z])",
    re.IGNORECASE,
)


def list_covariates(cohort: Cohort) -> list[Column]:
    """Every column except the outcome, including those that are not predictors."""
    predictors = {column.name: column for column in cohort.predictors}
    columns, outcome = cohort.table.columns, cohort.cohort_spec.outcome
    return [predictors.get(column.name, column) for column in columns if column.name != outcome]


def list_score_columns(cohort: Cohort) -> list[Column]:
    """Numeric columns, and categorical ones with numeric levels, such as 0 to 3."""
    return [
        column
        for column in list_covariates(cohort)
        if column.kind == "number"
        or (column.categories and np.isfinite(_parse_category_values(column)).all())
    ]


def evaluate_column_subgroups(
    cohort: Cohort, predictions: HeldOutPredictions, column: Column
) -> SubgroupAnalysis:
    return evaluate_subgroups(predictions, *_encode_column(cohort, column))


def evaluate_default_subgroups(
    cohort: Cohort, predictions: HeldOutPredictions
) -> list[SubgroupAnalysis]:
    """Evaluate the demographic and site subgroups, matched by predictor name or label."""
    search = _SUBGROUP_NAME_PATTERN.search
    columns = [column for column in cohort.predictors if search(f"{column.name} {column.label}")]
    return [
        evaluate_column_subgroups(cohort, predictions, column)
        for column in columns[:MAX_DEFAULT_SUBGROUPS]
    ]


def evaluate_score_column(
    cohort: Cohort, predictions: HeldOutPredictions, column: Column, *, higher_is_riskier: bool
) -> Comparator:
    """The caller sets `higher_is_riskier`: inferring it would bias a weak score's AUC upward."""
    _, values = _encode_column(cohort, column)
    if column.categories:
        codes = np.nan_to_num(values, nan=-1).astype(int)
        values = np.append(_parse_category_values(column), np.nan)[codes]
    if higher_is_riskier:
        return compare_with_score(column.title, predictions, values)
    return compare_with_score(f"{column.title} (lower is riskier)", predictions, -values)


def _parse_category_values(column: Column) -> Floats:
    return pd.to_numeric(np.array(column.categories, object), errors="coerce").astype(float)


def _encode_column(cohort: Cohort, column: Column) -> tuple[Column, Floats]:
    """Encode the column numerically: dates as years, and text as category codes."""
    if column in cohort.predictors:
        return column, cohort.dataset.values[:, cohort.predictors.index(column)]
    table = cohort.table
    values = table.values[:, table.get_column_index(column.name)]
    if column.kind == "date":
        years = table.parse_dates(column.name).astype("datetime64[Y]").astype(float) + 1970
        values = np.where(np.isnan(values), np.nan, years)
    elif column.kind == "text":
        cells = table.get_cells(column.name)
        column = replace(column, categories=tuple(cells.texts))
        values = np.where(np.isnan(values), np.nan, cells.inverse)
    return column, values[cohort.row_indices]
