"""Restrict an external cohort to the patients for whom the model is intended."""

from collections.abc import Sequence
from copy import replace
from hashlib import sha256

import numpy as np

from ..arrays import Floats
from ..data.derivation import Derivation, derive_columns, list_derivations
from ..data.eligibility import evaluate_rules, exclude_rows
from ..data.expressions.syntax import parse_expression
from ..data.finding import Finding
from ..data.names import normalize_column_name
from ..data.table import Table
from ..formatting import format_count
from ..model.column_mapping import ColumnMapping
from ..model.inputs import InputValues
from ..model.risk_model import RiskModel


def derive_outcome(model: RiskModel, table: Table) -> Table:
    """Add the model's outcome to `table` if the study derived it and `table` lacks it."""
    outcome_name = model.outcome.column.name
    if model.spec is None or table.name_index.find_index(outcome_name) is not None:
        return table
    names = {normalize_column_name(outcome_name)}
    required: list[Derivation] = []
    for item in reversed(model.spec.cohort.derived):
        if normalize_column_name(item.name) in names and item.name not in table.names:
            required.insert(0, item)
            nodes = parse_expression(item.expression).name_nodes
            names.update(normalize_column_name(node.id) for node in nodes)
    return derive_columns(table, [*list_derivations(table), *required])


def select_validation_rows(
    model: RiskModel, table: Table, mapping: ColumnMapping, rules: Sequence[str] = ()
) -> Table:
    """Apply `rules` or, if there are none, the model's own."""
    if rules:
        return _select_by_new_rules(model, table, rules)
    if not (model.inputs and model.inputs.rules):
        return table
    encoded = mapping.encode_table(model, table, impossible_as_missing=True)
    applied: list[tuple[str, Floats]] = []
    findings = []
    for rule, result in InputValues(model.inputs, encoded.values).evaluate_rules():
        if (result == 1).any():
            applied.append((rule, result))
            continue
        # As when a model from one site or period is validated on another.
        reason = (
            "this table lacks the values that it needs"
            if np.isnan(result).all()
            else "no patient in this table meets it"
        )
        message = (
            f"The model's rule {rule} was not applied, as {reason}. These patients may differ "
            "from those for whom the model was built."
        )
        findings.append(Finding("eligibility", (), message))
    selected = exclude_rows(replace(table, findings=(*findings, *table.findings)), applied)
    return replace(
        selected, exclusions=()
    )  # These rules name the model's columns, not the table's.


def _select_by_new_rules(model: RiskModel, table: Table, rules: Sequence[str]) -> Table:
    selected = exclude_rows(table, evaluate_rules(table, rules))
    if table.sha256 in model.cohort_digests:
        study = model.spec.cohort if model.spec and table.sha256 == model.source.sha256 else None
        if study is None:
            return selected
        results = evaluate_rules(derive_columns(selected, study.derived), study.eligibility)
        is_seen = np.ones(selected.row_count, dtype=bool)
        for _, result in results:
            is_seen &= result == 1
        if is_seen.all():
            return selected
        if is_seen.any():
            message = (
                f"Left out {format_count(is_seen.sum(), 'row')} that the model was built from."
            )
            findings = (Finding("eligibility", (), message), *selected.findings)
            selected = replace(selected.take_rows(~is_seen), findings=findings)
    # A subset is another cohort than its file.
    digest = sha256(table.sha256.encode() + selected.lines.astype("<i8").tobytes()).hexdigest()
    return replace(selected, sha256=digest)
