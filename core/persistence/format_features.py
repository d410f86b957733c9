"""Format 2: the named features that a reader must implement to score a model correctly."""

from collections.abc import Callable

from ..data.column import EITHER_MARK
from ..model.risk_model import RiskModel

# Name in the manifest -> whether a model uses it. A name is never changed or reused.
FORMAT_FEATURES: dict[str, Callable[[RiskModel], bool]] = {
    "missing-ranges": lambda model: any(column.missing_range for column in model.input_columns),
    "split-columns": lambda model: any(column.component for column in model.input_columns),
    "mixed-decimal-marks": lambda model: any(
        column.decimal == EITHER_MARK for column in model.input_columns
    ),
    "expressions": lambda model: bool(model.inputs),
    "predictor-distribution": lambda model: model.pipeline.marginalizer is not None,
    "posterior-interval": lambda model: model.pipeline.posterior is not None,
}


def list_required_features(model: RiskModel) -> list[str]:
    """Empty for a model that format 1 describes completely."""
    return [name for name, is_used in FORMAT_FEATURES.items() if is_used(model)]
