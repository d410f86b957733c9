"""Return a model's study, reconstructing it if the model was saved without one."""

from contextlib import suppress
from copy import replace

from msgspec import UNSET

from ..data.cohort_spec import CohortDecisions, OutcomeSpec
from ..data.finding import EXCLUDING_KINDS
from ..errors import RiskSwarmError
from ..model.config import TrainingConfig
from ..model.risk_model import RiskModel
from ..model.study_spec import StudySpec, TrainingSpec
from ..persistence.study_file import serialize_study
from .recipes import FIELD_LIMITS, RECIPES, build_training_config

RECONSTRUCTION_NOTE = (
    "This model was saved without its study, so these settings are reconstructed from its "
    "results. Columns that were removed by hand are not recorded."
)
_EXCLUSION_KINDS = ("leak", "identifier", "date", *EXCLUDING_KINDS)


def get_study_spec(model: RiskModel) -> StudySpec:
    """If `model.spec` is None, callers show RECONSTRUCTION_NOTE with the result."""
    if model.spec:
        return model.spec
    flagged = {
        name
        for finding in model.cohort.findings
        if finding.kind in _EXCLUSION_KINDS
        for name in finding.columns
    }
    return StudySpec(
        outcome=OutcomeSpec(
            model.outcome.column.name,
            model.outcome.events,
            model.outcome.label,
            model.config.prevalence or None,
        ),
        cohort=CohortDecisions(
            allowed_features=tuple(sorted(flagged.intersection(model.development.candidates))),
            forced_features=model.config.forced_features,
            patient_column=model.patient_column,
            remove_duplicates=any("copies" in step.label for step in model.cohort.flow),
        ),
        training=infer_training_spec(model.config),
        read=model.cohort.options,
    )


def export_study(model: RiskModel) -> str:
    notes = [
        "" if model.spec else RECONSTRUCTION_NOTE,
        "It builds the model as it was before recalibration." if model.recalibration else "",
    ]
    return serialize_study(get_study_spec(model), "\n".join(filter(None, notes)))


def infer_training_spec(config: TrainingConfig) -> TrainingSpec:
    """Return settings that resolve to `config`, leaving unset those that are defaults."""

    def resolves_to_config(training: TrainingSpec) -> bool:
        with suppress(RiskSwarmError):
            return (
                build_training_config(training, config.forced_features, config.prevalence or None)
                == config
            )
        return False

    explicit = TrainingSpec(
        selector=config.selector,
        classifier=config.classifier,
        tuner=config.tuner,
        skip_surrogate=config.scoring_classifier == config.classifier,
        params=config.params,
        clinical_tests=config.clinical_tests,
        max_cost=None if config.max_cost is UNSET else config.max_cost,
        panel_cost=None if config.panel_cost is UNSET else config.panel_cost,
        **{name: getattr(config, name) for name in FIELD_LIMITS},
    )
    # A "custom" config does not name the recipe whose preprocessing it uses.
    candidates = (replace(explicit, recipe=name) for name in RECIPES)
    training, defaults = next(filter(resolves_to_config, candidates), explicit), TrainingSpec()
    for name in TrainingSpec.__struct_fields__:
        if resolves_to_config(simpler := replace(training, **{name: getattr(defaults, name)})):
            training = simpler
    return training
