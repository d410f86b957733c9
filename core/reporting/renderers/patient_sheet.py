"""Render one patient's result as a one-page HTML fragment, styled by patient.css."""

from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

import numpy as np

from ...formatting import format_count
from ...model.explanation import Explanation, round_to_total
from ...model.risk_model import RiskModel
from ...model.scoring import ScoringResult
from ...model.value_formatting import describe_distribution, format_value
from ..escaping import escape_html
from ..interval_wording import get_interval_caveat, get_interval_name
from ..number_formatting import METRICS, RiskFormatter, format_estimate, format_interval

DISCLAIMER = "RiskSwarm is a research and decision-support tool, not a certified medical device."
MAX_PREDICTOR_ROWS = 15  # More would not fit on one printed page.


@dataclass(frozen=True)
class PatientSheet:
    model: RiskModel
    scored: ScoringResult  # Exactly one row, whose risk is not NaN.
    explanation: Explanation
    calculated_on: date = field(default_factory=date.today)

    def render_html(self) -> str:
        renderers = (
            self._render_print_header,
            self._render_headline,
            self._render_scale,
            self._render_warnings,
            self._render_missing_values,
            self._render_contributions,
            self._render_footer,
        )
        return f'<div class="sheet">{"".join(render() for render in renderers)}</div>'

    @property
    def _risk(self) -> float:
        return float(self.scored.risk[0])

    @cached_property
    def _formatter(self) -> RiskFormatter:
        risks = np.array([self._risk, self.scored.low[0], self.scored.high[0]])
        return RiskFormatter.from_risks(self.model.threshold, risks[~np.isnan(risks)].tolist())

    def _render_risk(self, risk: float) -> str:
        return escape_html(self._formatter.format_rounded(risk))

    def _render_print_header(self) -> str:
        return (
            '<p class="print-header"><span class="name">Patient’s name</span><span>Calculated on '
            f"{self.calculated_on.day} {self.calculated_on:%B %Y}</span></p>"
        )

    def _render_headline(self) -> str:
        low, high, count = self.scored.low[0], self.scored.high[0], round(100 * self._risk)
        frequency = {0: "Fewer than 1", 100: "More than 99"}.get(count, f"About {count}")
        sentence = f"{frequency} in 100 patients like this one."
        name = get_interval_name(self.model)
        interval = (
            "" if np.isnan(low) else f"{name} {self._render_risk(low)} to {self._render_risk(high)}"
        )
        icons = '<i class="event"></i>' * count + "<i></i>" * (100 - count)
        return (
            f'<div class="headline"><div><h2>Risk of {escape_html(self.model.outcome.label)}</h2>'
            f'<div class="risk" data-risk="{self._risk:.6f}">'
            f"{self._render_risk(self._risk)}</div>"
            f"<p>{interval}</p><p><b>{sentence}</b></p></div>"
            f'<div class="people" role="img" aria-label="{sentence}">{icons}</div></div>'
        )

    def _render_scale(self) -> str:
        model, risk, format_exact = self.model, self._risk, self._formatter.format_exact
        low, high = np.nan_to_num([self.scored.low[0], self.scored.high[0]], nan=risk)
        side = "at or above" if risk >= model.threshold else "below"
        sentence = f"This risk is <b>{side} the threshold</b> of {format_exact(model.threshold)}"
        if low < model.threshold <= high:
            sentence += ", but its interval reaches the other side"
        markers = "".join(
            f'<span class="mark {name.lower()}" style="--at:{value:.2%}">'
            f"<span>{name} {format_exact(value)}</span></span>"
            for name, value in (("Threshold", model.threshold), ("Average", model.average_risk))
        )
        population = (
            "This model assumes a population whose average risk is"
            if model.evidence.prevalence
            else "The average among the model’s patients was"
        )
        return (
            f'<div class="scale" aria-hidden="true">{markers}'
            f'<span class="band" style="left:{low:.2%};width:{high - low:.2%}"></span>'
            f'<span class="dot" style="left:{risk:.2%}"></span></div>'
            f"<p>{sentence}. {population} {format_exact(model.average_risk)}.</p>"
        )

    def _render_warnings(self) -> str:
        warnings = self.scored.warnings.get(0)
        if not warnings:
            return ""
        return f'<p class="note caution"><b>Take care.</b> {_render_list(warnings, " ")}</p>'

    def _render_missing_values(self) -> str:
        if not self.explanation.missing_impacts:
            return ""
        best = self.explanation.missing_impacts[0]
        advice = "No one of them would move the risk by much."
        if best.max_risk - best.min_risk >= 0.001:
            title = escape_html(self.model.predictors[best.feature_index].title)
            advice = (
                f"<b>Most useful to measure: {title}.</b> Its result could put the risk anywhere "
                f"from {self._render_risk(best.min_risk)} to {self._render_risk(best.max_risk)}."
            )
        allowance = "allows" if self.model.pipeline.posterior else "does not allow"
        return (
            f'<div class="note"><p><b>{self.scored.imputation_prefix}:</b> '
            f"{_render_list(self.scored.imputations[0], '; ')}. The interval {allowance} for "
            f"these gaps.</p><p>{advice}</p></div>"
        )

    def _render_contributions(self) -> str:
        explanation, average_risk = self.explanation, self.model.average_risk
        order = np.argsort(-np.abs(explanation.contributions), kind="stable").tolist()
        top_indices, other_indices = order[:MAX_PREDICTOR_ROWS], order[MAX_PREDICTOR_ROWS:]
        cells = list(map(self._render_predictor_cells, top_indices))
        contributions = explanation.contributions[top_indices].tolist()
        if other_indices:
            cells.append(_render_label_cells(format_count(len(other_indices), "other predictor")))
            contributions.append(explanation.contributions[other_indices].sum())
        cells.append(_render_label_cells("Not due to any one predictor"))
        contributions.append(explanation.residual)

        # Round in units of the last printed digit, so that the printed column adds up.
        decimal_count = self._formatter.decimal_count
        start, end = (round(100 * risk, decimal_count) for risk in (average_risk, self._risk))
        scale = 10**decimal_count
        deltas = round_to_total(
            [100 * scale * value for value in contributions], round(scale * (end - start))
        )
        max_delta = max(1, *map(abs, deltas))
        rows = "".join(
            f'<tr>{row_cells}<td class="bar"><span class="{"up" if delta > 0 else "down"}" '
            f'style="width:{abs(delta) / max_delta / 2:.1%}"></span></td><td class="points">'
            f"{f'{delta / scale:+.{decimal_count}f}'.replace('-', '−') if delta else '0'}</td></tr>"
            for row_cells, delta in zip(cells, deltas, strict=True)
        )
        causes = "how predictors go together in real patients"
        if np.isnan(explanation.imputed_values).any():
            causes += ", and from unknown values"
        if self.model.recalibration:
            causes += ", and from the change of cohort at recalibration"
        return (
            "<h3>What moves this risk</h3><table><thead><tr><th>Predictor</th><th>This patient</th>"
            '<th class="cohort">Model’s patients</th><th class="bar"></th>'
            '<th class="points">Points</th></tr></thead><tbody>'
            f"{self._render_total_row('Average risk', average_risk)}{rows}"
            f"{self._render_total_row('This patient’s risk', self._risk)}</tbody></table>"
            '<p class="small">Each value is compared with the whole spread of the model’s '
            "patients, so a common value can move the risk too. What is not due to one predictor "
            f"comes from {causes}. These percentage points are approximate, and are associations, "
            "not causes or the effects of treatment.</p>"
        )

    def _render_predictor_cells(self, index: int) -> str:
        column, value = self.model.predictors[index], self.scored.values[0, index]
        value_html = (
            "<em>Unknown</em>" if np.isnan(value) else escape_html(format_value(column, value))
        )
        distribution = describe_distribution(column, self.model.profiles[index], value)
        return (
            f'<th scope="row">{escape_html(column.title)}</th><td>{value_html}</td>'
            f'<td class="cohort">{escape_html(distribution)}</td>'
        )

    def _render_total_row(self, label: str, risk: float) -> str:
        return (
            f'<tr class="total">{_render_label_cells(label)}<td class="bar"></td>'
            f'<td class="points">{self._formatter.format_exact(risk)}</td></tr>'
        )

    def _render_footer(self) -> str:
        return (
            f'<p class="small basis"><b>{escape_html(self.model.name)}.</b> '
            f"{escape_html(describe_validation(self.model))} {get_interval_caveat(self.model)} "
            f"{DISCLAIMER}</p>"
        )


def describe_validation(model: RiskModel) -> str:
    sentences, auc = [model.validation_description], model.evidence.metrics["auc"]
    format_auc = METRICS["auc"].formatter
    if auc.estimate is not None:
        interval = format_interval(auc, format_auc)
        sentences.append(f"AUC {format_auc(auc.estimate)} (95% interval {interval}).")
    checks = [
        f"“{check.cohort_name}” ({check.row_count:,} patients, "
        f"AUC {format_estimate(check.auc, format_auc)}, "
        f"{100 * ratio:.0f} events for every 100 predicted)"
        for check in model.external_validations
        if (ratio := check.observed_to_expected.estimate) is not None
    ]
    if checks:
        sentences.append(f"Also checked on {'; '.join(checks)}.")
    return " ".join(sentences)


def _render_list(items: list[str], separator: str) -> str:
    return escape_html(separator.join(items))


def _render_label_cells(label: str) -> str:
    return f'<th scope="row" colspan="2">{label}</th><td class="cohort"></td>'
