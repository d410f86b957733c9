"""The valid values of each classifier's `params`."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import isfinite

from ..classifiers import get_classifier
from ..errors import RiskSwarmError


@dataclass(frozen=True)
class Range:
    """An inclusive range."""

    low: float
    high: float
    is_integer: bool = False

    def __contains__(self, value: float) -> bool:
        return self.low <= value <= self.high and (not self.is_integer or value == int(value))

    def __str__(self) -> str:
        kind = "an integer" if self.is_integer else "a number"
        return f"{kind} from {self.low:,.10g} to {self.high:,.10g}"


_TREE_COUNT = Range(1, 10_000, is_integer=True)
_ROW_COUNT = Range(1, 1_000_000, is_integer=True)
# By parameter name, which has the same meaning in every classifier.
PARAM_RANGES = {
    "trees": _TREE_COUNT,
    "rounds": _TREE_COUNT,
    "depth": Range(1, 64, is_integer=True),
    "min_leaf": _ROW_COUNT,
    "min_cases": _ROW_COUNT,
    "neighbours": _ROW_COUNT,
    "confidence": Range(0.0001, 0.9999),
    "row_share": Range(0.01, 1),
    "column_share": Range(0, 1),
    "penalty": Range(1e-9, 1e9),
    "smoothing": Range(1e-12, 1e9),
    "linear": Range(0, 1, is_integer=True),
    "layers": Range(7, 10, is_integer=True),
    "learning_rate": Range(1e-6, 1),
    "momentum": Range(0, 0.999),
    "weight_decay": Range(0, 100),
    "dropout": Range(0, 0.99),
    "units": Range(1, 256, is_integer=True),
    "code_ratio": Range(0.01, 1),
}


def validate_params(classifier: str, params: Mapping[str, float]) -> None:
    """A parameter that is absent from PARAM_RANGES only has to be finite."""
    defaults = get_classifier(classifier).defaults
    for name, value in params.items():
        if name not in defaults:
            raise RiskSwarmError(
                f"The classifier '{classifier}' has no parameter '{name}'. Choose from: "
                f"{', '.join(defaults)}."
            )
        valid_range = PARAM_RANGES.get(name)
        if not isfinite(value) or (valid_range and value not in valid_range):
            raise RiskSwarmError(
                f"The parameter '{name}' of '{classifier}' must be {valid_range or 'finite'}, "
                f"not {value}."
            )
