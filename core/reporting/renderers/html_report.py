"""Render the report as one self-contained, printable HTML file."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import jinja2
import plotly.graph_objects as go
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from ...formatting import format_count, format_list
from ...model.risk_model import RiskModel
from ...model.scoring import MAX_LISTED_NAMES
from .. import blocks, model_blocks
from ..blocks import ReportBlock
from ..conclusions import collect_caveats, describe_cost, describe_sample_counts, make_conclusions
from ..equation import make_equation_block
from ..figures.theme import PLOTLY_CONFIG
from ..methods import describe_methods
from ..number_formatting import format_estimate_with_interval, format_precise_percent
from ..study_decisions import make_decision_table
from ..tripod import make_tripod_items
from .patient_sheet import DISCLAIMER

_PRINT_SCALE = 0.78  # Relative to a chart's size on screen.


def render_report(model: RiskModel) -> str:
    evidence, event = model.evidence, model.outcome.label
    preset = blocks.find_preset(model.thresholds, model.threshold)
    point = (
        blocks.get_preset_point(evidence, model.thresholds, preset)
        if preset
        else blocks.get_curve_point(evidence, model.threshold)
    )
    charts: list[str] = []

    def register_chart(figure: go.Figure) -> Markup:
        """Register `figure` and return the HTML attributes of its container."""
        figure.layout.height = round(figure.layout.height * _PRINT_SCALE)
        figure.layout.font.update(size=10, color="#1c2b36", family="Helvetica, Arial, sans-serif")
        figure.layout.xaxis.title.font.size = figure.layout.yaxis.title.font.size = 10
        for trace in figure.select_traces({"type": "scatter"}):
            trace.marker.size = trace.marker.size and trace.marker.size * _PRINT_SCALE
        charts.append(figure.to_json())  # Plotly escapes < and /, so </script> cannot occur.
        return Markup('id="chart-{}" style="height:{}px"').format(len(charts), figure.layout.height)

    return _load_template().render(
        model=model,
        disclaimer=DISCLAIMER,
        verdicts=make_conclusions(evidence, event),
        cautions=collect_caveats(model),
        cost=describe_cost(model),
        counting=describe_sample_counts(evidence),
        flow=_make_flow_table(model),
        table_one=_make_table_one(model),
        methods=describe_methods(model),
        decisions=make_decision_table(model),
        measures=blocks.make_metric_table(evidence),
        overview=blocks.make_overview_blocks(evidence, event),
        scores=[blocks.make_score_block(score) for score in evidence.existing_scores],
        external=_make_external_table(model),
        threshold=format_precise_percent(model.threshold),
        threshold_note=blocks.describe_threshold(preset),
        threshold_tables=[
            blocks.make_confusion_table(evidence, point, event),
            *([] if preset else [blocks.make_manual_threshold_table(point)]),
            blocks.make_preset_table(evidence, model.thresholds),
        ],
        at_threshold=blocks.make_threshold_blocks(evidence, point, event),
        subgroups=[
            blocks.make_subgroup_block(subgroups, evidence) for subgroups in evidence.subgroups
        ],
        predictor_use=model_blocks.make_importance_blocks(model),
        chosen_in_folds=_make_fold_selection_table(model),
        effects=model_blocks.make_effect_blocks(evidence),
        effects_note=model_blocks.describe_effects(model),
        inside=[
            *model_blocks.make_instability_blocks(evidence),
            *model_blocks.make_diagnostic_blocks(model),
        ],
        panels=model_blocks.make_panel_blocks(model),
        equation=make_equation_block(model),
        provenance=_make_provenance_table(model),
        tripod=make_tripod_items(model),
        chart=register_chart,
        charts=charts,
        config=PLOTLY_CONFIG | {"staticPlot": True, "responsive": False},
        style=_read_resource("report.css"),
        plotly=get_plotlyjs(),
    )


@cache
def _load_template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.from_string(_read_resource("report.html.jinja"))


def _read_resource(name: str) -> str:
    return (files(__package__) / name).read_text(encoding="utf-8")


def _make_flow_table(model: RiskModel) -> ReportBlock:
    steps = [(step.label, f"{step.row_count:,}") for step in model.cohort.flow]
    return _make_table(
        "Flow of patients", ("Step", "Rows"), steps, model.cohort.sample_size.message
    )


def _make_table_one(model: RiskModel) -> ReportBlock:
    table = model.cohort.table_one
    caption = (
        f"Not shown: {format_count(table.omitted_count, 'more predictor')}."
        if table.omitted_count
        else ""
    )
    return _make_table("Table 1", table.headings, table.rows, caption)


def _make_fold_selection_table(model: RiskModel) -> ReportBlock | None:
    if model.config.selector == "none":
        return None
    folds = enumerate(model.development.selected_by_fold, start=1)
    rows = [(str(fold), format_list(names, MAX_LISTED_NAMES)) for fold, names in folds]
    return _make_table("Predictors chosen in each fold", ("Fold", "Predictors"), rows)


def _make_external_table(model: RiskModel) -> ReportBlock:
    rows = [
        (
            check.cohort_name,
            f"{check.row_count:,}",
            f"{check.event_count:,}",
            *map(format_estimate_with_interval, (check.auc, check.observed_to_expected)),
        )
        for check in model.external_validations
    ]
    headings = ("Cohort", "Patients", "Events", "AUC", "Observed : expected")
    return _make_table("The frozen model in other cohorts", headings, rows)


def _make_provenance_table(model: RiskModel) -> ReportBlock:
    rows = [
        ("Built", f"{model.created:%Y-%m-%d %H:%M} UTC, in {model.development.seconds:.1f} s"),
        ("Data", model.source.name),
        ("SHA-256 of the data", model.source.sha256),
        ("Recipe", model.config.recipe),
        ("Seed", str(model.config.seed)),
        ("Configurations tried on this cohort", f"{model.configuration_count:,}"),
        ("Versions", ", ".join(f"{name} {version}" for name, version in model.versions.items())),
    ]
    if update := model.recalibration:
        rows.insert(3, (f"SHA-256 of {update.cohort_name}", update.sha256))
    return _make_table("", ("Item", "Value"), rows)


def _make_table(
    title: str, headings: Sequence[str], rows: Sequence[Sequence[str]], caption: str = ""
) -> ReportBlock:
    return ReportBlock(title, caption, rows=[dict(zip(headings, row, strict=True)) for row in rows])
