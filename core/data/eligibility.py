"""Restrict a table to the rows that meet the eligibility rules, and count the others."""

from collections.abc import Iterator, Sequence
from copy import replace

import numpy as np

from ..arrays import Bools, Floats
from ..errors import RiskSwarmError
from ..formatting import format_count
from .derivation import make_table_resolver
from .expressions.interpreter import evaluate_condition
from .expressions.syntax import parse_expression
from .finding import Finding
from .table import RuleExclusion, Table

MAX_RULES = 100


def select_eligible_rows(table: Table, rules: Sequence[str]) -> Table:
    """Apply `rules` in order. A row is left out if a rule is false or its result is missing."""
    if [exclusion.rule for exclusion in table.exclusions] == list(rules) or not rules:
        return table
    return exclude_rows(table, evaluate_rules(table, rules))


def evaluate_rules(table: Table, rules: Sequence[str]) -> list[tuple[str, Floats]]:
    """Return each rule with 1, 0 or NaN (unknown) for each row."""
    if len(rules) > MAX_RULES:
        raise RiskSwarmError(f"There are {len(rules):,} rules; the limit is {MAX_RULES}.")
    resolve = make_table_resolver(table)
    return [
        (rule, evaluate_condition(parse_expression(rule), resolve, table.row_count))
        for rule in rules
    ]


def exclude_rows(table: Table, results: Sequence[tuple[str, Floats]]) -> Table:
    """Each excluded row is counted once, under the first rule that it does not meet."""
    is_eligible: Bools = np.ones(table.row_count, dtype=bool)
    exclusions = []
    for rule, result in results:
        remaining = result[is_eligible]
        exclusion = RuleExclusion(rule, int((remaining == 0).sum()), int(np.isnan(remaining).sum()))
        exclusions.append(exclusion)
        is_eligible &= result == 1
        if not is_eligible.any():
            raise RiskSwarmError(f"No row is eligible. {describe_exclusion(exclusion)}")
    findings = (Finding("eligibility", (), describe_exclusion(item)) for item in exclusions)
    return replace(
        table.take_rows(is_eligible),
        exclusions=(*table.exclusions, *exclusions),
        findings=(*findings, *table.findings),
    )


def describe_exclusion(exclusion: RuleExclusion) -> str:
    text = f"The rule {exclusion.rule} leaves out {format_count(exclusion.failed_count, 'row')}"
    if exclusion.unknown_count:
        text += f", and {exclusion.unknown_count:,} more where a value that it needs is missing"
    return f"{text}."


def list_exclusion_steps(table: Table) -> Iterator[tuple[str, int]]:
    """Yield (label, row count) for the flow of patients. Every rule appears, even with 0."""
    for rule, failed_count, unknown_count in table.exclusions:
        yield f"Left out: does not meet {rule}", failed_count
        if unknown_count:
            yield f"Left out: a value is missing for {rule}", unknown_count
