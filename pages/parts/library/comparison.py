"""Compare the metrics and ROC curves of saved models."""

import streamlit as st

from core.classifiers import get_classifier
from core.formatting import format_list
from core.model import ModelRecord
from core.reporting import METRICS, format_cost, format_metric, format_precise_percent
from core.study import compute_total_cost
from pages.parts import charts
from pages.parts.evidence.blocks import show_table
lazy from core.reporting import plot_roc_curves

_COMPARED_METRICS = ("auc", "calibration_slope", "observed_to_expected", "brier", "log_loss")


def show_comparison(records: dict[str, ModelRecord]) -> None:
    selected_ids = st.multiselect(
        "Compare saved models",
        list(records),
        format_func=lambda model_id: records[model_id].name,
        max_selections=6,
        placeholder="Choose two or more",
    )
    if len(selected_ids) < 2:
        return
    models = [records[model_id] for model_id in selected_ids]
    if len({(model.validation_cohort.sha256, model.outcome.label) for model in models}) > 1:
        st.warning(
            "These models were checked on different patients or outcomes, so a higher figure "
            "need not mean a better model."
        )
    else:
        st.caption(
            "Each figure, with its 95% interval, comes from patients the model had not seen. The "
            "best of several looks a little better than it is; the Compare page tests differences."
        )
    models_by_label = {f"{number}. {model.name}": model for number, model in enumerate(models, 1)}
    show_model_table(models_by_label)
    figure = plot_roc_curves({name: model.evidence.roc for name, model in models_by_label.items()})
    with st.container(width=640):
        charts.show_chart(figure, "library_roc", alt="ROC curves of the chosen models")


def show_model_table(models_by_label: dict[str, ModelRecord]) -> None:
    summaries = {name: _summarize_model(model) for name, model in models_by_label.items()}
    row_labels = dict.fromkeys(label for summary in summaries.values() for label in summary)
    rows = [
        {"Model": label} | {name: cells.get(label, "Not set") for name, cells in summaries.items()}
        for label in row_labels
    ]
    show_table(rows)


def _summarize_model(model: ModelRecord) -> dict[str, str]:
    metrics, cost = model.evidence.metrics, compute_total_cost(model)
    prevalence = model.evidence.prevalence
    return {
        "Risk of": model.outcome.label,
        "Checked on": model.validation_cohort.name,
        "Patients (events)": f"{model.evidence.patient_count:,} ({model.evidence.event_count:,})",
        "Classifier": get_classifier(model.config.classifier).label,
        **{METRICS[name].name: format_metric(metrics, name) for name in _COMPARED_METRICS},
        "Threshold": format_precise_percent(model.threshold),
        "Number of predictors": str(len(model.predictors)),
        "Predictors": format_list((column.title for column in model.predictors), 20),
        **({} if cost is None else {"Cost of the tests": format_cost(cost)}),
        **({"Stated prevalence": format_precise_percent(prevalence)} if prevalence else {}),
    }
