"""Report blocks for a model: importance, effects, stability, panels and diagnostics."""

from msgspec import UNSET

from ..evidence.results import Evidence
from ..formatting import format_count
from ..model.record import ModelRecord
from ..model.risk_model import RiskModel
from ..study.costs import compute_total_cost
from .blocks import ReportBlock
from .figures import model as figures
from .figures.performance import plot_roc_curves
from .interval_wording import get_interval_caveat, get_interval_name
from .number_formatting import (
    format_cost,
    format_estimate_with_interval,
    format_percent,
    format_signed,
    format_three_decimals,
)

_STABILITY_GRADES = ((0.75, "good"), (0.4, "moderate"), (-1.0, "slight"))


def make_importance_blocks(model: ModelRecord) -> list[ReportBlock]:
    evidence = model.evidence
    usages = evidence.predictors
    if not usages:
        return []
    caption = (
        "How far the AUC on unseen patients falls when one predictor's values are shuffled. "
        "Predictors that carry the same information share the credit."
    )
    if not all(usage.in_model for usage in usages):
        caption += " Grey ones were chosen in some folds, but are not in this model."
    if (plotted_count := sum(usage.in_model for usage in usages)) < len(model.predictors):
        caption += (
            f" Shown are the {plotted_count} of {len(model.predictors):,} that track the risk most."
        )
    blocks = [ReportBlock("Importance", caption, figures.plot_importance(usages))]
    if model.config.selector != "none":
        figure = figures.plot_selection_frequency(usages, evidence.fold_count)
        blocks.append(
            ReportBlock("How often each was chosen", _describe_stability(evidence), figure)
        )
    return blocks


def _describe_stability(evidence: Evidence) -> str:
    stability = evidence.stability
    if stability.estimate is None:
        return "Every fold kept the same predictors, so there is no stability index."
    agreement = next(grade for minimum, grade in _STABILITY_GRADES if stability.estimate >= minimum)
    # Long lists overlap by chance, so a low index does not mean that the folds' lists differ much.
    return (
        "Beyond what lists of this length share by chance, agreement between the "
        f"{evidence.fold_count} folds is {agreement}. Stability index "
        f"{format_estimate_with_interval(stability)}: 1 is identical lists and 0 is chance. Folds "
        "share most of their patients, which flatters it."
    )


def describe_effects(model: RiskModel) -> str:
    return (
        "The risk of an otherwise typical patient as one value changes, with its "
        f"{get_interval_name(model)}. These are associations, not the effect of treating that "
        f"value. {get_interval_caveat(model)}"
    ).rstrip()


def make_effect_blocks(evidence: Evidence) -> list[ReportBlock]:
    risks = [
        value or 0 for effect in evidence.effects for value in effect.risk.y + effect.risk.high
    ]
    max_risk = min(1.0, 1.05 * max(risks, default=1))
    return [
        ReportBlock(effect.title, "", figures.plot_effect(effect, max_risk))
        for effect in evidence.effects
    ]


def make_instability_blocks(evidence: Evidence) -> list[ReportBlock]:
    instability = evidence.instability
    if instability is None:
        return []
    shift = format_estimate_with_interval(
        instability.mean_shift, lambda proportion: f"{100 * proportion:.1f}"
    )
    caption = (
        f"A patient's risk moved by {shift} percentage points on average, and crossed the "
        "balanced threshold in "
        f"{format_estimate_with_interval(instability.reclassified_fraction, format_percent)} of "
        "repeats. "
    )
    if instability.resampled:
        caption += (
            f"The whole procedure was repeated on {instability.repeat_count} resamples of the "
            "patients."
        )
    else:
        caption += (
            f"The repeats are the {instability.repeat_count} validation folds. They share most of "
            "their patients with this model, so a new study would move risks further."
        )
    return [ReportBlock("How far risks move", caption, figures.plot_instability(instability))]


def make_panel_blocks(model: ModelRecord) -> list[ReportBlock]:
    panels, size = model.evidence.panels, len(model.predictors)
    if not panels:
        return []
    rows = [
        ({} if panel.max_cost is UNSET else {"Cost up to": format_cost(panel.max_cost)})
        | {"Predictors": str(panel.size)}
        | ({} if panel.cost is None else {"Mean cost": f"{panel.cost:,.2f}"})
        | {
            "AUC": format_estimate_with_interval(panel.auc, format_three_decimals),
            "AUC minus this model's": format_estimate_with_interval(
                panel.auc_difference, format_signed
            ),
            "Log loss": format_estimate_with_interval(panel.log_loss, format_three_decimals),
        }
        for panel in panels
    ]
    auc, cost = model.evidence.metrics["auc"], compute_total_cost(model)
    if cost is None or panels[0].max_cost is UNSET:
        title, subject = "Performance with fewer or more tests", "size"
        figure = figures.plot_panels(panels, auc, size)
    else:
        title, subject = "Performance against cost", "cost"
        figure = figures.plot_cost_panels(panels, auc, cost)
    caption = (
        "Each panel was chosen inside the training folds and checked on patients it had not "
        f"seen. Points may come from quicker fits, so a model built at that {subject} can differ a "
        f"little. This model asks for {format_count(size, 'predictor')}."
    )
    return [ReportBlock(title, caption, figure, rows)]


def has_diagnostics(model: ModelRecord) -> bool:
    return bool(model.evidence.attention or model.evidence.layers or model.development.pareto_front)


def make_diagnostic_blocks(model: ModelRecord) -> list[ReportBlock]:
    evidence, blocks = model.evidence, []
    if evidence.attention:
        caption = (
            "Where the network looked, on average, in patients it had not seen. Each position "
            "also carries its neighbours' values, so attention is not importance."
        )
        figure = figures.plot_attention(evidence.attention, model.outcome.label)
        blocks.append(ReportBlock("Attention", caption, figure))
    if layers := evidence.layers:
        curves = {f"{layer.name}, {layer.auc.estimate or 0:.2f}": layer.roc for layer in layers}
        blocks += [
            ReportBlock(
                "Error of each layer",
                "Root mean squared error of each regressor, on patients it had not seen.",
                figures.plot_layer_errors(layers),
            ),
            ReportBlock("ROC of each layer", "With each one's AUC.", plot_roc_curves(curves)),
        ]
    if trade_offs := model.development.pareto_front:
        caption = (
            "The settings that no other beat on both counts while the final model was tuned. "
            "These are search scores from training patients, not validated performance."
        )
        blocks.append(
            ReportBlock("Tuning trade-offs", caption, figures.plot_pareto_front(trade_offs))
        )
    return blocks
