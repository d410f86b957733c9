"""List every decision in a model's study, for the report and the app."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import UNSET

from ..classifiers import get_classifier
from ..data.cohort_spec import STORED_ROLES
from ..data.options import NO_HEADER, Correction, ReadOptions
from ..data.roles import ROLE_LABELS
from ..formatting import format_list, quote_text
from ..model.config import TrainingConfig
from ..model.risk_model import RiskModel
from ..model.study_spec import StudySpec
from ..optimizers import OPTIMIZERS
from ..study.recipes import RECIPES
from ..study.recovery import RECONSTRUCTION_NOTE, get_study_spec
from .blocks import ReportBlock
from .number_formatting import format_cost, format_precise_percent

type Decision = tuple[str, str]  # (subject, choice)


def make_decision_table(model: RiskModel) -> ReportBlock:
    spec = get_study_spec(model)
    decisions = [
        *_list_read_decisions(spec.read),
        *_list_cohort_decisions(spec, model),
        ("Recipe", RECIPES[name].label if (name := spec.training.recipe) in RECIPES else name),
        *_list_training_decisions(model.config),
    ]
    rows = [{"Decision": subject, "Choice": choice} for subject, choice in decisions]
    caption = "" if model.spec else RECONSTRUCTION_NOTE
    return ReportBlock("Decisions in the study", caption, rows=rows)


def _list_read_decisions(options: ReadOptions) -> Iterator[Decision]:
    header_row = "none" if options.header_row == NO_HEADER else options.header_row
    overrides = {
        "separator": options.separator and repr(options.separator),
        "encoding": options.encoding,
        "header row": header_row,
        "sheet": options.sheet,
    }
    yield "Reading the file", _format_overrides(overrides) or "As detected"
    names_by_correction: dict[Correction, list[str]] = {}
    for name, correction in options.corrections.items():
        names_by_correction.setdefault(correction, []).append(name)
    names_by_correction.pop(Correction(), None)
    for correction, names in names_by_correction.items():
        yield f"Correction to {_format_names(names)}", _describe_correction(correction)
    if not names_by_correction:
        yield "Corrections to columns", "None"


def _describe_correction(correction: Correction) -> str:
    codes = correction.missing_codes
    limits = ["none" if limit is None else f"{limit:.12g}" for limit in correction.possible or ()]
    overrides = {
        "kind": correction.kind,
        "label": correction.label,
        "unit": correction.unit,
        "missing codes": codes if codes is None else _format_names(codes),
        "decimal mark": correction.decimal and quote_text(correction.decimal),
        "date order": correction.date_order,
        **dict(zip(("lowest possible", "highest possible"), limits, strict=False)),
    }
    return _format_overrides(overrides)


def _list_cohort_decisions(spec: StudySpec, model: RiskModel) -> Iterator[Decision]:
    outcome, cohort = spec.outcome, spec.cohort
    yield "Outcome column", outcome.column
    yield "Values counted as the event", _format_names(outcome.events)
    yield "Name of the event", model.outcome.label
    if isinstance(outcome.prevalence, str):
        yield "Prevalence", "The table's own share of events, as confirmed by the investigator"
    elif outcome.prevalence:
        yield "Prevalence", format_precise_percent(outcome.prevalence)
    for rule in cohort.eligibility:
        yield "Eligibility rule", rule
    for item in cohort.derived:
        yield f"Derived column {item.name}{f' ({item.unit})' * bool(item.unit)}", item.expression
    if cohort.prediction_time:
        yield "When the prediction is made", cohort.prediction_time
    for role in STORED_ROLES:
        if names := [name for name, other in (model.cohort.roles or {}).items() if other == role]:
            yield f"Role: {ROLE_LABELS[role].lower()}", _format_names(names)
    excluded = _format_names(cohort.excluded_features) if model.spec else "Not recorded"
    yield "Columns excluded by the investigator", excluded
    yield "Columns allowed despite the audit", _format_names(cohort.allowed_features)
    yield "Predictors always included", _format_names(cohort.forced_features)
    if cohort.patient_column is None:
        patient = f"{model.patient_column} (detected)" if model.patient_column else "None detected"
    else:
        patient = cohort.patient_column or "None: every row is a different patient"
    yield "Patient identifier", patient
    yield "Copied rows", "Removed" if cohort.remove_duplicates else "Counted once, if any"


def _list_training_decisions(config: TrainingConfig) -> Iterator[Decision]:
    selection = _describe_search(config.selector, config.budget)
    if config.selector != "none":
        selection += f", scored with {get_classifier(config.scoring_classifier).label}"
    yield "Selection of predictors", selection
    yield "Limit on predictors", str(config.max_features or "None")
    if config.panel_size:
        yield "Panel size, chosen after seeing results", str(config.panel_size)
    if config.max_cost is not UNSET:
        yield "Limit on cost", format_cost(config.max_cost)
    if config.panel_cost is not UNSET:
        yield "Panel cost, chosen after seeing results", format_cost(config.panel_cost)
    for test in config.clinical_tests:
        yield f"Cost of {test.name}", f"{test.cost:.12g}, for {_format_names(test.predictors)}"
    yield "Classifier", get_classifier(config.classifier).label
    params = {name: f"{value:.12g}" for name, value in config.params.items()}
    yield "Fixed hyperparameters", _format_overrides(params) or "None"
    yield "Tuning", _describe_search(config.tuner, config.tuning_budget)
    yield "Folds", f"{config.outer_fold_count} outer, {config.inner_fold_count} inner"
    yield "Random seed", str(config.seed)


def _describe_search(optimizer: str, budget: int) -> str:
    if optimizer == "none":
        return "None"
    return f"{OPTIMIZERS[optimizer].label}, {budget:,} candidates"


def _format_overrides(overrides: Mapping[str, object]) -> str:
    return "; ".join(
        f"{name}: {'none' if value == '' else value}"
        for name, value in overrides.items()
        if value is not None
    )


def _format_names(names: Sequence[str]) -> str:
    return format_list(names, len(names)) or "None"
