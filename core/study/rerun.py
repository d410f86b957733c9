"""Apply a saved model's study to a table, and list the columns that differ."""

from collections.abc import Iterator
from copy import replace

from ..data.cohort import Cohort
from ..data.column import Column
from ..data.derivation import derive_columns
from ..data.reader import read_table
from ..data.table import Table
from ..formatting import format_quoted_list, quote_text
from ..model.risk_model import RiskModel
from ..model.study_spec import StudySpec
from .recovery import get_study_spec
from .resolution import map_column_names

_MAX_LISTED_NAMES = 30


def read_with_spec(data: bytes, name: str, spec: StudySpec) -> tuple[Table, StudySpec]:
    """Read `data` with `spec.read`, dropping the decisions on columns that it lacks."""
    table = derive_columns(read_table(data, name, spec.read), spec.cohort.derived)
    spec = map_column_names(spec, lambda column: _find_name(table, column))
    if spec.read == table.options:
        return table, spec
    return derive_columns(read_table(data, name, spec.read), spec.cohort.derived), spec


def apply_model_study(model: RiskModel, data: bytes, name: str) -> tuple[Table, StudySpec]:
    """Exclude the columns that the study never considered: they may postdate the outcome."""
    original = get_study_spec(model)
    table, spec = read_with_spec(data, name, original)
    table.get_column(original.outcome.column)  # Raises if it is absent.
    excluded = (*spec.cohort.excluded_features, *_list_unknown_columns(model, table))
    return table, replace(spec, cohort=replace(spec.cohort, excluded_features=excluded))


def describe_column_changes(model: RiskModel, cohort: Cohort) -> list[str]:
    """Compare `cohort` with the model's own. Only selected predictors have a stored schema."""
    table, unknown = cohort.table, _list_unknown_columns(model, cohort.table)
    candidates = [_find_name(table, name) for name in model.development.candidates]
    groups = {
        "No longer in the table": [
            n for n in _list_known_columns(model) if not _find_name(table, n)
        ],
        "New, and left out" if model.spec else "New or removed by hand, and left out": [
            name for name in unknown if name in cohort.excluded
        ],
        "No longer a candidate predictor": [n for n in candidates if n in cohort.excluded],
        "Now a candidate predictor": [name for name in cohort.names if name not in candidates],
    }
    changes = [
        f"{heading}: {format_quoted_list(names, _MAX_LISTED_NAMES)}."
        for heading, names in groups.items()
        if names
    ]
    columns = {column.name: column for column in (*cohort.predictors, cohort.outcome.column)}
    for previous in (model.outcome.column, *model.predictors):
        if current := columns.get(_find_name(table, previous.name) or ""):
            changes += _describe_schema_changes(previous, current)
    return changes


def _describe_schema_changes(previous: Column, current: Column) -> Iterator[str]:
    name = quote_text(current.name)
    if previous.kind != current.kind:
        yield f"{name} was read as a {previous.kind}, and is now a {current.kind}."
        return
    if previous.unit != current.unit:
        yield f"{name} changed unit from {previous.unit or 'none'} to {current.unit or 'none'}."
    if added := [value for value in current.categories if value not in previous.categories]:
        yield f"{name} now also has {format_quoted_list(added)}."
    if removed := [value for value in previous.categories if value not in current.categories]:
        yield f"{name} no longer has {format_quoted_list(removed)}."


def _list_known_columns(model: RiskModel) -> list[str]:
    """Each of the training table's columns is in the study, a candidate, or in a finding."""
    names = [
        model.outcome.column.name,
        *model.development.candidates,
        *get_study_spec(model).cohort.excluded_features,
        *(model.cohort.roles or ()),
        *(name for finding in model.cohort.findings for name in finding.columns),
        model.patient_column or "",
    ]
    return list(dict.fromkeys(filter(None, names)))


def _list_unknown_columns(model: RiskModel, table: Table) -> list[str]:
    known = {_find_name(table, name) for name in _list_known_columns(model)}
    return [name for name in table.names if name not in known]


def _find_name(table: Table, name: str) -> str | None:
    index = table.name_index.find_index(name)
    return None if index is None else table.names[index]
