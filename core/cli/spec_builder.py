"""Build a `StudySpec` from a study file and the options that override it."""

import re
from argparse import Namespace
from copy import replace

from ..data.cohort_spec import CohortDecisions, OutcomeSpec
from ..data.derivation import Derivation, derive_columns
from ..data.options import Correction, ReadOptions
from ..data.reader import read_table
from ..data.table import Table
from ..errors import RiskSwarmError
from ..formatting import quote_text
from ..model.study_spec import StudySpec, TrainingSpec
lazy from ..persistence.study_file import load_study
lazy from ..study.costs import read_costs
lazy from ..study.prevalence import parse_prevalence


def read_input_table(arguments: Namespace, options: ReadOptions, is_strict: bool = True) -> Table:
    options = _override_fields(options, arguments)
    table = read_table(arguments.file, options=options, is_strict=is_strict)
    if not arguments.decimal:
        return table
    decimal = "." if arguments.decimal == "point" else ","
    corrections = options.corrections | {
        name: replace(options.corrections.get(name, Correction()), decimal=decimal)
        for name in table.names
    }
    options = replace(options, corrections=corrections)
    return read_table(arguments.file, options=options, is_strict=is_strict)


def read_table_and_spec(arguments: Namespace) -> tuple[Table, StudySpec]:
    spec = load_study(arguments.study) if arguments.study else StudySpec()
    # An option replaces the study's column of the same name, in its position.
    by_name = {item.name: item for item in (*spec.cohort.derived, *parse_derivations(arguments))}
    derived = tuple(by_name.values())
    rules = tuple(arguments.where) or spec.cohort.eligibility
    spec = replace(spec, cohort=replace(spec.cohort, derived=derived, eligibility=rules))
    table = derive_columns(read_input_table(arguments, spec.read), derived)
    return table, StudySpec(
        outcome=_override_outcome(spec.outcome, arguments, table),
        cohort=_override_cohort(spec.cohort, arguments, table),
        training=_override_training(spec.training, arguments, table),
        read=table.options,
    )


def parse_derivations(arguments: Namespace) -> list[Derivation]:
    derivations = {}
    for text in arguments.derive:
        match = re.fullmatch(r"\s*(?:`(.+?)`|([^=<>!`]+?))\s*=(?!=)\s*(.*)", text, re.DOTALL)
        if match is None:
            raise RiskSwarmError(f"--derive is {quote_text(text)}; expected NAME=EXPRESSION.")
        if (name := match[1] or match[2]) in derivations:
            raise RiskSwarmError(f"--derive defines {quote_text(name)} twice.")
        derivations[name] = Derivation(name, match[3])
    return list(derivations.values())


def _override_fields[T: (ReadOptions, CohortDecisions, TrainingSpec)](
    section: T, arguments: Namespace
) -> T:
    """Copy each option that was given to the field of the same name."""
    values = {name: getattr(arguments, name, None) for name in section.__struct_fields__}
    return replace(section, **{name: value for name, value in values.items() if value is not None})


def _override_outcome(outcome: OutcomeSpec, arguments: Namespace, table: Table) -> OutcomeSpec:
    """The file's other settings describe its own outcome, so they go when that changes."""
    if arguments.outcome and (column := table.get_column(arguments.outcome).name) != outcome.column:
        outcome = OutcomeSpec(column)
    if arguments.event and set(arguments.event) != set(outcome.events):
        outcome = OutcomeSpec(outcome.column, tuple(arguments.event))
    if arguments.prevalence is not None:
        outcome = replace(outcome, prevalence=parse_prevalence(arguments.prevalence))
    return outcome


def _override_cohort(
    cohort: CohortDecisions, arguments: Namespace, table: Table
) -> CohortDecisions:
    """`--exclude` and `--keep` override the file's decision only for the columns they name."""
    excluded, kept, patient_names = (
        [table.get_column(name).name for name in names]
        for names in (arguments.exclude, arguments.keep, filter(None, [arguments.patient_column]))
    )

    def merge_names(existing: tuple[str, ...], added: list[str]) -> tuple[str, ...]:
        names = (table.get_column(name).name for name in existing)
        return (*(name for name in names if name not in excluded + kept), *added)

    return replace(
        _override_fields(cohort, arguments),
        excluded_features=merge_names(cohort.excluded_features, excluded),
        allowed_features=merge_names(cohort.allowed_features, kept),
        forced_features=merge_names(cohort.forced_features, kept),
        roles={
            name: role
            for name, role in cohort.roles.items()
            if table.get_column(name).name not in excluded + kept + patient_names
        },
    )


def _override_training(training: TrainingSpec, arguments: Namespace, table: Table) -> TrainingSpec:
    if getattr(arguments, "recipe", None) not in (None, training.recipe):
        training = training.with_recipe(arguments.recipe)
    if costs_path := getattr(arguments, "costs", None):
        tests = read_costs(costs_path.read_bytes(), costs_path.name, table)
        training = replace(training, clinical_tests=tests)
    return _override_fields(training, arguments)
