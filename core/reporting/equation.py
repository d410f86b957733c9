"""A logistic model's coefficient table, for computing its risks without RiskSwarm."""

import numpy as np

from ..model.preprocessing import MISSING_LEVEL, NUMERIC_LEVEL
from ..model.risk_model import RiskModel
from .blocks import ReportBlock

MAX_TERMS = 200
_HEADINGS = ("Term", "Unit", "Coefficient", "Term if unknown")


def make_equation_block(model: RiskModel) -> ReportBlock | None:
    """Coefficients include calibration. None if not logistic or above `MAX_TERMS` terms."""
    pipeline, preprocessor = model.pipeline, model.pipeline.preprocessor
    if pipeline.classifier != "logistic" or len(preprocessor.feature_indices) > MAX_TERMS:
        return None
    *weights, intercept = pipeline.slope * pipeline.state["coefficients"]
    intercept += pipeline.intercept
    imputed_values = preprocessor.transform(np.full((1, len(model.predictors)), np.nan))[0]
    terms = []
    for index, (weight, imputed) in enumerate(zip(weights, imputed_values, strict=True)):
        column = model.predictors[preprocessor.feature_indices[index]]
        centre, scale = preprocessor.centre[index], preprocessor.scale[index]
        term = f"[{column.title}]"
        if preprocessor.levels[index] == MISSING_LEVEL:
            term = f"1 if {term} is unknown, else 0"
        elif preprocessor.levels[index] != NUMERIC_LEVEL:
            category = column.get_value_label(column.categories[int(preprocessor.levels[index])])
            term = f"1 if {term} is {category}, else 0"
        elif preprocessor.log_offset[index] > 0:
            term = f"ln({term} + {_format_number(preprocessor.log_offset[index])})"
        if preprocessor.inverse_clip_limit[index]:
            shift = f"{'−' if centre >= 0 else '+'} {_format_number(abs(centre))}"
            term = f"s(({term} {shift}) / {_format_number(scale)})"
            imputed = round(imputed, 9)
        else:
            weight, intercept = weight / scale, intercept - weight * centre / scale
            imputed = round(imputed + centre / scale, 12) * scale
        imputed_text = _format_number(imputed)
        if preprocessor.stores_training_rows:
            imputed_text = "from similar patients"
        terms.append((term, column.unit, _format_number(weight), imputed_text))
    caption = "Risk = 1 / (1 + exp(−L)), where L is the sum of each term times its coefficient."
    if inverse_limit := preprocessor.inverse_clip_limit.max():
        limit = 1 / inverse_limit
        caption += f" s(z) = z / √(1 + (z / {limit:g})²), which draws in extreme values."
    if preprocessor.log_offset.any():
        caption += " A negative value inside ln counts as 0."
    terms.insert(0, ("Constant", "", _format_number(intercept), ""))
    headings: tuple[str, ...] = _HEADINGS
    if pipeline.marginalizer:
        headings = headings[:-1]
        caption += (
            " For an unknown value, RiskSwarm averages this risk over the values that are likely "
            "given the known ones."
        )
    rows = [dict(zip(headings, cells, strict=False)) for cells in terms]
    return ReportBlock("Equation", caption, rows=rows)


def _format_number(value: float) -> str:
    return f"{value:z.6g}".replace("-", "−")
