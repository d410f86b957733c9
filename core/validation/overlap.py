"""Check a validation cohort against the sketches of the cohorts that a model was built from."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Bools, Floats
from ..data.audit.duplicates import find_duplicates
from ..data.cohort import Cohort
from ..data.column import Column
from ..data.encode import encode_table
from ..data.finding import Finding
from ..errors import RiskSwarmError
from ..model.overlap_sketch import estimate_overlap
from ..model.record import ModelRecord


def find_training_rows(
    model: ModelRecord, development: Cohort, cohort: Cohort, values: Floats
) -> Bools:
    """Return a mask of the patients of `cohort` who are in `development`."""
    new_values = _collect_values(model, cohort, values, development.predictors)
    is_common = ~np.isnan(new_values).all(axis=0)
    stacked = np.vstack([development.dataset.values, new_values])[:, is_common]
    labels = find_duplicates(
        stacked, np.concatenate([development.target.labels, cohort.target.labels]), []
    )
    is_duplicate = np.isin(labels[development.row_count :], labels[: development.row_count])
    return np.isin(cohort.dataset.groups, cohort.dataset.groups[is_duplicate])


def check_overlap(model: ModelRecord, cohort: Cohort, values: Floats) -> list[Finding]:
    """Raise if `cohort` overlaps one used in fitting. `values` are its rows' predictors."""
    unchecked = {model.source.sha256, model.validation_cohort.sha256}
    checked = set()
    for sketch in model.overlap_sketches or ():
        unchecked.add(sketch.cohort_sha256)
        estimate = estimate_overlap(sketch, _collect_values(model, cohort, values, sketch.columns))
        if estimate is None:
            continue
        if estimate.is_significant:
            percent = max(1, round(estimate.fraction * 100, -1 if estimate.fraction > 0.1 else 0))
            raise RiskSwarmError(
                "This is not an external validation: the model was built from these patients, or "
                f"from some of them (an estimated {percent:.0f}% of those checked). The model "
                "does not record which. Remove them from the table, or use other patients."
            )
        checked.add(sketch.cohort_sha256)
    if not (unchecked := unchecked - checked):
        return []
    reason = (
        "this table lacks the values, or the number of patients, that the check needs"
        if unchecked & {sketch.cohort_sha256 for sketch in model.overlap_sketches or ()}
        else "the model holds no summary of them that allows it"
    )
    message = (
        f"Overlap with the patients that the model was built from could not be checked: {reason}."
    )
    return [Finding("overlap_unchecked", (), message, "Make sure that none is in this table.")]


def _collect_values(
    model: ModelRecord, cohort: Cohort, values: Floats, columns: Sequence[Column]
) -> Floats:
    """Take the model's predictors from `values`, which are mapped, and find the rest by name."""
    by_name = dict(zip((column.name for column in model.predictors), values.T, strict=True))
    others = [column for column in columns if column.name not in by_name]
    other_values = encode_table(cohort.table, others).values[cohort.row_indices]
    by_name.update(zip((column.name for column in others), other_values.T, strict=True))
    return np.column_stack([by_name[column.name] for column in columns])
