"""Check a `StudySpec` against a table, and resolve it into a `TrainingConfig`."""

from collections.abc import Callable, Iterable
from copy import replace

import msgspec

from ..data.cohort import Cohort
from ..data.cohort_spec import OutcomeSpec
from ..data.derivation import derive_columns
from ..data.options import ReadOptions, validate_read_options
from ..data.table import Table
from ..errors import RiskSwarmError
from ..formatting import format_quoted_list, quote_text
from ..model.config import TrainingConfig
from ..model.study_spec import StudySpec
from ..persistence.study_file import convert_to_spec
from ..training.subset_constraints import SubsetConstraints
from .prevalence import resolve_prevalence
from .recipes import build_training_config, coerce_field_types


def resolve_spec(spec: StudySpec, table: Table) -> StudySpec:
    """Return `spec` with the table's read options and exact names, or raise RiskSwarmError."""
    spec = convert_to_spec(msgspec.to_builtins(coerce_field_types(spec)))
    options = coerce_field_types(table.options)
    if spec.read not in (ReadOptions(), options):
        raise RiskSwarmError(
            "The table was read with options other than `spec.read`. Pass its path, or "
            "`read_table(path, options=spec.read)`."
        )
    validate_read_options(options)
    if not spec.outcome.column:
        raise RiskSwarmError("The study has no outcome: set 'column' in [outcome].")
    # The reader matches corrections by exact name, and skips the others.
    if unused := [name for name in options.corrections if name not in table.names]:
        raise RiskSwarmError(
            f"The study corrects {format_quoted_list(unused)}, but no column has that exact name."
        )
    table = derive_columns(table, spec.cohort.derived)
    return map_column_names(replace(spec, read=options), lambda name: table.get_column(name).name)


def map_column_names(spec: StudySpec, convert_name: Callable[[str], str | None]) -> StudySpec:
    """Convert every column name in `spec`. A decision on a name that maps to None is dropped."""

    def convert_names(names: Iterable[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, map(convert_name, names))))

    outcome_column = spec.outcome.column and convert_name(spec.outcome.column)
    cohort = spec.cohort
    tests = (
        replace(t, predictors=convert_names(t.predictors)) for t in spec.training.clinical_tests
    )
    corrections = {
        converted: correction
        for name, correction in spec.read.corrections.items()
        if (converted := convert_name(name))
    }
    return replace(
        spec,
        outcome=replace(spec.outcome, column=outcome_column) if outcome_column else OutcomeSpec(),
        cohort=replace(
            cohort,
            excluded_features=convert_names(cohort.excluded_features),
            allowed_features=convert_names(cohort.allowed_features),
            forced_features=convert_names(cohort.forced_features),
            patient_column=cohort.patient_column and convert_name(cohort.patient_column),
            roles={new: role for name, role in cohort.roles.items() if (new := convert_name(name))},
        ),
        training=replace(spec.training, clinical_tests=tuple(t for t in tests if t.predictors)),
        read=replace(spec.read, corrections=corrections),
    )


def build_study_config(spec: StudySpec, cohort: Cohort) -> TrainingConfig:
    """Resolve `spec.training`, and check that `cohort` can satisfy its constraints."""
    for name in spec.cohort.forced_features:
        if name in cohort.excluded and cohort.excluded[name] != "excluded":
            raise RiskSwarmError(
                f"{quote_text(name)} is to be always included, but the audit left it out "
                f"({cohort.excluded[name]}). Allow it too, or do not always include it."
            )
    prevalence = resolve_prevalence(spec.outcome.prevalence, cohort)
    config = build_training_config(spec.training, spec.cohort.forced_features, prevalence)
    SubsetConstraints.from_config(config, cohort.names)
    return config
