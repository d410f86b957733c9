"""Number and interval formatting, and each metric's display name and description."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from ..evidence.results import Estimate

type NumberFormatter = Callable[[float], str]
UNDEFINED = "not defined"
PRESET_NAMES = {"rule-out": "Rule out", "balanced": "Balanced", "rule-in": "Rule in"}
NEGLIGIBLE_DIFFERENCE = 5e-5  # A smaller difference is printed, and judged, as zero.
_MAX_DECIMALS = 14


def format_percent(proportion: float) -> str:
    """A `proportion` strictly between 0 and 1 is never rounded to 0% or 100%."""
    if 0 < proportion < 0.0005:
        return "<0.1%"
    if 0.9995 <= proportion < 1:
        return ">99.9%"
    needs_decimal = 0 < proportion < 0.095 or 0.995 <= proportion < 1
    return f"{proportion:.1%}" if needs_decimal else f"{proportion:z.0%}"


def format_precise_percent(proportion: float) -> str:
    return f"{100 * proportion:z.{3 if proportion < 0.9995 else 5}g}%"


def format_cost(cost: float) -> str:
    return f"{cost:,.2f}".removesuffix(".00") if cost >= 1 else f"{cost:.3g}"


@dataclass(frozen=True)
class RiskFormatter:
    """Formats risks so that each printed value is on its true side of the printed threshold."""

    threshold: float
    decimal_count: int

    @staticmethod
    def from_risks(threshold: float, risks: Sequence[float]) -> RiskFormatter:
        """Use the decimals of `format_precise_percent(threshold)`, or more if `risks` need them."""
        min_count = len(format_precise_percent(threshold).removesuffix("%").partition(".")[2])
        for decimal_count in range(max(1, min_count), _MAX_DECIMALS + 1):
            formatter = RiskFormatter(threshold, decimal_count)
            if all(formatter._preserves_side(risk, formatter.format_exact(risk)) for risk in risks):
                break
        return formatter

    def format_exact(self, risk: float) -> str:
        return f"{100 * risk:.{self.decimal_count}f}".rstrip("0").rstrip(".") + "%"

    def format_rounded(self, risk: float) -> str:
        """Return `format_percent(risk)`, unless rounding would cross the printed threshold."""
        rounded = format_percent(risk)
        return rounded if self._preserves_side(risk, rounded) else self.format_exact(risk)

    def _preserves_side(self, risk: float, text: str) -> bool:
        is_printed_above = _parse_percent(text) >= _parse_percent(self.format_exact(self.threshold))
        return is_printed_above == (risk >= self.threshold)


def format_two_decimals(value: float) -> str:
    return _use_minus_sign(f"{value:z.2f}")


def format_three_decimals(value: float) -> str:
    return _use_minus_sign(f"{value:z.3f}")


def format_signed(value: float) -> str:
    """A confidence limit near zero keeps its sign, which determines significance."""
    if abs(value) < NEGLIGIBLE_DIFFERENCE:
        return "0"
    return _use_minus_sign(f"{value:+.{3 if round(value, 3) else 4}f}")


def format_estimate(estimate: Estimate, formatter: NumberFormatter = format_two_decimals) -> str:
    return UNDEFINED if estimate.estimate is None else formatter(estimate.estimate)


def format_interval(estimate: Estimate, formatter: NumberFormatter = format_two_decimals) -> str:
    if estimate.low is None or estimate.high is None:
        return UNDEFINED
    return f"{formatter(estimate.low)} to {formatter(estimate.high)}"


def format_estimate_with_interval(
    estimate: Estimate, formatter: NumberFormatter = format_two_decimals
) -> str:
    if estimate.low is None or estimate.high is None:
        return format_estimate(estimate, formatter)
    return f"{format_estimate(estimate, formatter)} ({format_interval(estimate, formatter)})"


def _parse_percent(text: str) -> float:
    return float(text.strip("<>%"))


def _use_minus_sign(text: str) -> str:
    return text.replace("-", "−")


@dataclass(frozen=True)
class MetricSpec:
    name: str
    description: str
    formatter: NumberFormatter = format_two_decimals


METRICS = {
    "auc": MetricSpec(
        "AUC",
        "How often a patient with the event outranks one without; 0.5 is chance",
        format_three_decimals,
    ),
    "average_precision": MetricSpec(
        "Average precision", "The area under the precision–recall curve"
    ),
    "accuracy": MetricSpec("Accuracy", "Share of all patients called rightly", format_percent),
    "sensitivity": MetricSpec(
        "Sensitivity", "Share of those with the event who are flagged", format_percent
    ),
    "specificity": MetricSpec(
        "Specificity", "Share of those without it who are cleared", format_percent
    ),
    "precision": MetricSpec(
        "Positive predictive value",
        "Share of those flagged who have it (precision)",
        format_percent,
    ),
    "negative_predictive_value": MetricSpec(
        "Negative predictive value", "Share of those cleared who do not have it", format_percent
    ),
    "f_measure": MetricSpec("F-measure", "Harmonic mean of precision and sensitivity"),
    "g_measure": MetricSpec("G-measure", "Geometric mean of precision and sensitivity"),
    "mcc": MetricSpec("Matthews correlation", "Agreement of calls with outcomes; 0 is chance"),
    "calibration_slope": MetricSpec(
        "Calibration slope", "1 is ideal; below 1, risks are too extreme"
    ),
    "calibration_intercept": MetricSpec(
        "Calibration intercept", "0 is ideal; above 0, risks are too low"
    ),
    "observed_to_expected": MetricSpec(
        "Observed : expected", "Events seen for each one predicted; 1 is ideal"
    ),
    "brier": MetricSpec(
        "Brier score", "Mean squared error of the risks; lower is better", format_three_decimals
    ),
    "scaled_brier": MetricSpec(
        "Scaled Brier score", "1 is perfect; 0 is no better than the average"
    ),
    "log_loss": MetricSpec(
        "Log loss", "Punishes confident mistakes; lower is better", format_three_decimals
    ),
}


def format_metric(metrics: Mapping[str, Estimate], name: str) -> str:
    return format_estimate_with_interval(metrics[name], METRICS[name].formatter)


def format_params(params: dict[str, float]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {value:z.3g}" for name, value in params.items())
