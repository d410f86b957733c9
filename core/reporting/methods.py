"""The report's Methods section, generated from the model's training configuration."""

from msgspec import UNSET

from ..classifiers import get_classifier
from ..evidence.intervals import RESAMPLE_COUNT
from ..evidence.results import describe_baseline
from ..formatting import format_count
from ..model.record import ModelRecord
from ..model.risk_model import RiskModel
from ..optimizers import OPTIMIZERS
from .number_formatting import (
    format_cost,
    format_params,
    format_precise_percent,
    format_three_decimals,
)

_SCALINGS = {
    "tamed": "standardised, after taking logarithms of skewed ones, with extreme values drawn in",
    "standard": "standardised",
    "min-max": "scaled to the range 0 to 1",
}
_LOSSES = {
    "log-loss": "log loss",
    "error": "the error rate",
    "three-objective": "accuracy, sensitivity and specificity together",
}


def describe_methods(model: RiskModel) -> list[str]:
    """Paragraphs of plain text."""
    paragraphs = (
        [*_describe_preprocessing(model), *_describe_selection(model), *_describe_fitting(model)],
        _describe_recalibration(model) if model.recalibration else _describe_validation(model),
        _describe_statistics(model),
    )
    return [" ".join(sentences) for sentences in paragraphs]


def _describe_preprocessing(model: RiskModel) -> list[str]:
    preprocessing, outcome, source = model.config.preprocessing, model.outcome, model.source
    events = ", ".join(outcome.events)
    imputation = "were filled with the training median or commonest category"
    if model.pipeline.marginalizer and not preprocessing.has_published_imputation:
        imputation = "counted in fitting as their expectation given the patient's known values"
    elif preprocessing.imputes_mean:
        imputation = (
            "counted as the average of the known training values (for a category, its shares)"
        )
    elif preprocessing.neighbour_imputation:
        imputation = "were filled from the nearest training patients"
    sentences = [
        f"A model for the risk of {outcome.label} ({outcome.column.name} = {events}) was "
        f"developed from {format_count(source.row_count, 'row')} with "
        f"{format_count(source.event_count, 'event')} and "
        f"{format_count(len(model.development.candidates), 'candidate predictor')}.",
        f"Missing values {imputation}, categories became indicators, and numbers were "
        f"{_SCALINGS[preprocessing.scaling]}.",
    ]
    if model.pipeline.marginalizer:
        sentences.append(
            "In validation and in use, a risk is averaged over the unknown values' distribution "
            "given the known ones: a Gaussian copula, learned from the training rows."
        )
    if len(indices := model.pipeline.preprocessor.features_with_missing_indicator):
        titles = ", ".join(model.predictors[index].title for index in indices)
        sentences.append(f"Being unknown predicted the outcome, and is a term, for: {titles}.")
    if derived := [f"{c.name} = {c.expression}" for c in model.predictors if c.expression]:
        sentences.insert(1, f"Derived predictors were calculated as: {'; '.join(derived)}.")
    filters = {
        "incomplete rows, where few": preprocessing.complete_cases,
        "rows with extreme residuals": preprocessing.residual_filter,
    }
    if any(filters.values()):
        sentences.append(
            f"Fitting left out {' and '.join(name for name, used in filters.items() if used)} "
            f"({model.development.dropped_row_count:,} for the final model); validation did not."
        )
    return sentences


def _describe_selection(model: ModelRecord) -> list[str]:
    config, development = model.config, model.development
    if config.selector == "none":
        return ["Every predictor was kept."]
    criterion = (
        "how closely each reproduced the risks of the model with every predictor"
        if config.selection_loss == "reference"
        else f"{_LOSSES[config.selection_loss]} in {config.inner_fold_count}-fold inner "
        "cross-validation "
        f"(scored with: {get_classifier(config.scoring_classifier).label})"
    )
    sentences = [
        f"The selector ({OPTIMIZERS[config.selector].label}) tried {config.budget:,} sets of "
        f"predictors, judged by {criterion}, with a penalty on "
        f"{'the cost of their tests' if config.clinical_tests else 'their number'}."
    ]
    if development.screened_feature_count:
        sentences.append(
            f"It searched a shortlist of {development.screened_feature_count} predictors."
        )
    if config.forced_features:
        sentences.append(f"Always included: {', '.join(config.forced_features)}.")
    if config.max_features:
        sentences.append(f"At most {format_count(config.max_features, 'predictor')} could be kept.")
    if config.clinical_tests:
        costs = "; ".join(f"{test.name} {test.cost:g}" for test in config.clinical_tests)
        sentences.append(f"The costs were: {costs}; any other predictor 1.")
    if config.max_cost is not UNSET:
        sentences.append(
            f"The tests could cost at most {format_cost(config.max_cost)}, in every fold."
        )
    if config.panel_cost is not UNSET:
        sentences.append(
            f"The panel was then set to the best costing up to {format_cost(config.panel_cost)}, a "
            "limit picked after seeing validated results on these same patients."
        )
    if config.panel_size:
        sentences.append(
            f"The panel was then set to {format_count(config.panel_size, 'predictor')}, a size "
            "picked after seeing validated results on these same patients."
        )
    return sentences


def _describe_fitting(model: ModelRecord) -> list[str]:
    config, development = model.config, model.development
    classifier = get_classifier(config.classifier)
    settings = f"; {format_params(development.params)}" if development.params else ""
    sentences = [
        f"The classifier ({classifier.label}{settings}) was fitted on "
        f"{format_count(len(model.predictors), 'predictor')}."
    ]
    if any(curve.stage == "tune" for curve in development.convergence):
        split = "one inner holdout" if classifier.tunes_on_holdout else "inner cross-validation"
        sentences.append(
            f"The tuner ({OPTIMIZERS[config.tuner].label}) chose those settings from "
            f"{config.tuning_budget:,} candidates, by {_LOSSES[config.tuning_loss]} in {split}."
        )
    else:
        sentences.append("No search was made for its settings.")
    if development.searched_row_count:
        sentences.append(
            f"Searches used a stratified sample of about {development.searched_row_count:,} rows."
        )
    has_shrinkage = len(model.predictors) < len(development.candidates)
    return [
        *sentences,
        "Its scores became risks by logistic calibration on out-of-fold scores"
        f"{', with shrinkage for the selection' if has_shrinkage else ''}.",
        "Classes were neither resampled nor weighted.",
        *_describe_prevalence(model),
    ]


def _describe_prevalence(model: ModelRecord) -> list[str]:
    if model.config.prevalence is UNSET:
        return []
    return [
        "The intercept and thresholds were then corrected from the sample's share of events to a "
        f"stated prevalence of {format_precise_percent(model.config.prevalence)} (prior "
        "correction), and validation weighted each class to that prevalence. Intervals treat it "
        "as known."
    ]


def _describe_validation(model: ModelRecord) -> list[str]:
    baseline = model.evidence.baseline
    method = describe_baseline(baseline.name if baseline else "")
    return [
        f"Performance was estimated by stratified {model.evidence.fold_count}-fold nested "
        "cross-validation. Every step above, and the choice of the preset thresholds, was repeated "
        "inside each training fold, and all figures pool the predictions for held-out patients.",
        "Copied rows and rows of one patient stayed in one fold.",
        f"The comparator was {method} on all candidate predictors, with its "
        "penalty chosen by inner cross-validation, on the same folds.",
    ]


def _describe_recalibration(model: ModelRecord) -> list[str]:
    update = model.recalibration
    assert update is not None
    return [
        f"That model ({update.parent_name}) was then recalibrated to "
        f"{format_count(update.row_count, 'row')} with "
        f"{format_count(update.event_count, 'event')} in {update.cohort_name}: new log-odds = "
        f"{format_three_decimals(update.intercept)} + {format_three_decimals(update.slope)} × the "
        "old.",
        "All performance figures here come from that cohort, with the recalibration and the "
        "thresholds cross-validated. The flow of patients, Table 1 and the audit describe the "
        "original cohort.",
    ]


def _describe_statistics(model: RiskModel) -> list[str]:
    sentences = [
        f"A risk of {format_precise_percent(model.threshold)} or more is a positive call.",
        "The 95% intervals are DeLong's for AUCs and their differences, Wilson's for proportions, "
        f"sandwich intervals for calibration, and otherwise percentiles of {RESAMPLE_COUNT:,} "
        "bootstrap resamples. All count copied rows once, take each patient's rows as one unit, "
        "and treat the predictions as fixed, so they leave out the variation from training again.",
        "The calibration curve is a restricted cubic spline of the log-odds.",
    ]
    if model.pipeline.posterior:
        sentences.append(
            "A patient's interval spans the model's risk and the 95% credible interval of a "
            "Bayesian logistic regression on every candidate, with curves and interactions."
        )
    return sentences
