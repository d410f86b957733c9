"""Report blocks that compare models validated on the same folds."""

from collections.abc import Mapping
from itertools import combinations

from ..evidence.results import BASELINE_NAME, Curve
from ..formatting import format_list
from ..validation.comparison import MAX_CONFIGS, Comparison
from .blocks import ReportBlock
from .conclusions import get_interval_sign
from .figures.performance import plot_convergence, plot_roc_curves
from .number_formatting import METRICS, format_estimate_with_interval, format_metric, format_signed

SELECTION_BIAS_NOTE = (
    "The best of many is optimistic: it owes part of its lead to luck with these patients, and "
    "will probably do a little worse on new ones. Trust a difference only when its interval "
    "excludes zero."
)
_METRICS = ("accuracy", "sensitivity", "specificity", "precision", "f_measure", "g_measure", "mcc")


def describe_comparison(comparison: Comparison) -> str:
    """Return one sentence on which pair is better, by the paired intervals alone."""
    pairs = [name for name in comparison.results if name != BASELINE_NAME]

    def get_advantages(name: str, other: str) -> dict[str, int]:
        """Per metric, 1 if `name` is clearly better than `other`, -1 if worse, otherwise 0."""
        differences = comparison.results[name].differences[other]
        return {
            "a higher AUC": get_interval_sign(differences["auc"]),
            "a lower log loss": -get_interval_sign(differences["log_loss"]),
        }

    def is_better(name: str, other: str) -> bool:
        return name != other and sum(get_advantages(name, other).values()) > 0

    def join_names(names: list[str]) -> str:
        return format_list(names, MAX_CONFIGS)

    names = pairs if len(pairs) > 1 else [*pairs, BASELINE_NAME]
    beaten = [name for name in names if any(is_better(other, name) for other in names)]
    unbeaten = [name for name in names if name not in beaten]
    if winner := next((a for a in names if all(a == b or is_better(a, b) for b in names)), None):
        verdict = f"{winner} is better than {beaten[0] if len(names) == 2 else 'every other pair'}"
        if len(names) == 2:
            advantages = get_advantages(winner, beaten[0]).items()
            verdict += f", with {format_list(text for text, sign in advantages if sign)}"
    elif any(any(get_advantages(*two).values()) for two in combinations(unbeaten, 2)):
        verdict = "No pair is better overall, because AUC and log loss favour different ones"
    elif not beaten:
        subject = join_names(names) if len(names) == 2 else f"All {len(names)} pairs"
        verdict = f"{subject} tie: their differences in AUC and log loss are within chance"
    elif len(unbeaten) > 1:
        verdict = (
            f"{join_names(unbeaten)} tie for best, while {join_names(beaten)} did worse than at "
            "least one other pair"
        )
    else:
        verdict = "No pair is clearly better than all the others" + "".join(
            f", though only {name} is beaten by none" for name in unbeaten
        )
    if len(pairs) == 1:
        return f"{verdict}."
    leaders = [name for name in pairs if is_better(name, BASELINE_NAME)]
    subject = "every pair" if leaders == pairs else join_names(leaders) or "no pair"
    return f"{verdict}; {subject} did clearly better than the baseline."


def make_convergence_block(curves: Mapping[str, Curve]) -> ReportBlock:
    return ReportBlock(
        "How each search converged",
        "The mean over the folds. A search score comes from training patients and is not a "
        "measure of performance; compare it only between pairs with the same classifier.",
        plot_convergence(curves),
    )


def make_curve_blocks(comparison: Comparison) -> list[ReportBlock]:
    rocs = {name: result.roc for name, result in comparison.results.items()}
    caption = "From patients that each model had not seen."
    blocks = [ReportBlock("ROC curves", caption, plot_roc_curves(rocs, dashed=BASELINE_NAME))]
    if any(curve.x for curve in comparison.convergence.values()):
        blocks.append(make_convergence_block(comparison.convergence))
    return blocks


def make_difference_table(comparison: Comparison, reference: str) -> ReportBlock:
    ranked = sorted(
        comparison.results.items(), key=lambda item: -(item[1].metrics["auc"].estimate or 0)
    )
    rows = []
    for name, result in ranked:
        row = {"Model": name}
        for metric in ("auc", "log_loss"):
            differences, title = result.differences.get(reference), METRICS[metric].name
            row[title] = format_metric(result.metrics, metric)
            row[f"{title} difference"] = (
                format_estimate_with_interval(differences[metric], format_signed)
                if differences
                else "reference"
            )
        row["Predictors"] = f"{round(result.mean_feature_count, 1):g}"
        row["Time"] = "" if result.seconds is None else f"{result.seconds:.1f} s"
        rows.append(row)
    caption = (
        f"Each minus {reference}, on the same {comparison.patient_count:,} patients and "
        f"{comparison.fold_count} folds, with 95% intervals. A higher AUC and a lower log loss are "
        "better. Predictors is the mean number kept."
    )
    return ReportBlock("Paired differences", caption, rows=rows)


def make_threshold_table(comparison: Comparison) -> ReportBlock:
    rows = [
        {"Model": name}
        | {METRICS[key].name: format_metric(result.metrics, key) for key in _METRICS}
        for name, result in comparison.results.items()
    ]
    return ReportBlock("Nested estimate of each model's Balanced preset", rows=rows)
