"""Merge a long export, such as REDCap's, that has one row for each event of a record."""

import re
from collections.abc import Iterator
from copy import replace

import numpy as np
import pandas as pd

from ...arrays import Bools, Floats, Ints
from ..cohort_spec import CohortSpec
from ..derivation import derive_columns, list_derivations
from ..names import split_name_words
from ..outcome import define_outcome, parse_outcome_column
from ..parsing.cell_matrix import BLANK_ID
from ..table import RecordMerge, Table
from .identifiers import MIN_IDENTIFIERS, has_patient_name, make_row_keys

MAX_EVENTS = 60
MAX_EVENT_CANDIDATES = 12
MIN_RECORD_FRACTION = 0.9
MAX_STRAY_FRACTION = 0.02  # Of an event's rows, in a column that the event does not collect.
MIN_UNCOLLECTED_FRACTION = 0.3
BASELINE_EVENT = re.compile(r"\b(base ?line|screen|enrol|admission|consent|pre|(day|visit) 0)")


def merge_event_rows(table: Table, cohort_spec: CohortSpec) -> Table:
    """Return one row per record if `table` has event rows, and otherwise `table` itself.

    Each column is read from the first event that collects it, so that a gap at baseline is never
    filled with a later measurement. A record has the outcome event if any of its rows has it.
    """
    if table.merge or table.exclusions or cohort_spec.patient_column == "":
        return table
    # Derived columns are recalculated from the merged values.
    merged = _merge_file_columns(derive_columns(table, []), cohort_spec)
    return (
        derive_columns(merged, cohort_spec.derived or list_derivations(table)) if merged else table
    )


def _merge_file_columns(table: Table, cohort_spec: CohortSpec) -> Table | None:
    is_filled = ~np.isnan(table.values)
    if is_filled.mean() > 1 - MIN_UNCOLLECTED_FRACTION / 10:
        return None

    def resolve_name(name: str | None) -> str:
        """Return "" for a derived column."""
        index = table.name_index.find_index(name or "")
        return "" if index is None else table.names[index]

    cohort_spec = replace(
        cohort_spec,
        outcome=resolve_name(cohort_spec.outcome) or cohort_spec.outcome,
        patient_column=resolve_name(cohort_spec.patient_column),
        keep=tuple(map(resolve_name, cohort_spec.keep)),
    )
    for key_name in _list_key_candidates(table, cohort_spec):
        records = pd.factorize(make_row_keys(table, key_name))[0]
        if not MIN_IDENTIFIERS <= records.max() + 1 <= MIN_RECORD_FRACTION * len(records):
            continue
        for event_name in _list_event_candidates(table, cohort_spec):
            if merged := _merge_by_event(
                table, cohort_spec, is_filled, records, key_name, event_name
            ):
                return _merge_derived_outcome(table, merged, records, cohort_spec)
    return None


def _merge_derived_outcome(
    table: Table, merged: Table, records: Ints, cohort_spec: CohortSpec
) -> Table:
    """Calculate it in every row too, because the merged sources hold only their first event."""
    derived, name = cohort_spec.derived, cohort_spec.outcome
    if not derived or not name or name in table.names:
        return merged
    table, merged = derive_columns(table, derived), derive_columns(merged, derived)
    index, rows = table.get_column_index(name), _select_outcome_rows(table, cohort_spec)
    values, columns = merged.values.copy(), list(merged.columns)
    if columns[index].categories != table.columns[index].categories:
        values[:, index], columns[index] = np.nan, table.columns[index]
    values[records[rows], index] = table.values[rows, index]
    return replace(merged, columns=tuple(columns), values=values)


def _list_key_candidates(table: Table, cohort_spec: CohortSpec) -> list[str]:
    if cohort_spec.patient_column:
        return [cohort_spec.patient_column]
    # REDCap exports the record identifier first, under any name.
    return list(dict.fromkeys([*filter(has_patient_name, table.names), table.names[0]]))


def _list_event_candidates(table: Table, cohort_spec: CohortSpec) -> Iterator[str]:
    count = 0
    for column, values in zip(table.columns, table.values.T, strict=True):
        if (
            count < MAX_EVENT_CANDIDATES
            and column.name not in (cohort_spec.outcome, *cohort_spec.keep)
            and (column.name == "redcap_repeat_instrument" or not np.isnan(values).any())
            and 2 <= len(pd.unique(values)) <= MAX_EVENTS
        ):
            count += 1
            yield column.name


def _merge_by_event(
    table: Table,
    cohort_spec: CohortSpec,
    is_filled: Bools,
    records: Ints,
    key_name: str,
    event_name: str,
) -> Table | None:
    events, codes = pd.factorize(table.get_values(event_name), use_na_sentinel=False)
    sizes, record_count = np.bincount(events), int(records.max()) + 1
    fill_rates = pd.DataFrame(is_filled).groupby(events).mean().to_numpy()
    is_collected = fill_rates > MAX_STRAY_FRACTION * fill_rates.max(axis=0)
    is_collected[:, [table.get_column_index(name) for name in (key_name, event_name)]] = False
    column = table.get_column(event_name)
    labels = [
        column.get_value_label(column.categories[int(code)])
        if column.categories and code >= 0
        else ""
        for code in codes
    ]
    is_baseline = np.array([bool(BASELINE_EVENT.search(split_name_words(t))) for t in labels])
    # Ties keep the file's order, which is that of the events within a record.
    order = np.lexsort((is_collected.sum(axis=1) <= 1, ~is_baseline))
    # Each arm of a study has its own events, so several events can be a record's first.
    positions = np.argsort(order)[events]
    by_position = np.argsort(positions, kind="stable")
    first_rows = by_position[np.unique(records[by_position], return_index=True)[1]]
    first_counts = np.bincount(events[first_rows], minlength=len(sizes))
    is_first_event = first_counts >= MIN_RECORD_FRACTION * sizes
    if first_counts[is_first_event].sum() < MIN_RECORD_FRACTION * record_count:
        return None
    is_baseline |= is_first_event
    # In a table of visits, every event collects much the same columns.
    is_uncollected = (
        sizes[~is_first_event] @ ~is_collected[~is_first_event] > 0.9 * sizes[~is_first_event].sum()
    )
    is_partial = is_uncollected | ~is_collected[is_first_event].any(axis=0)
    if (
        is_partial[is_collected.any(axis=0)].sum()
        < MIN_UNCOLLECTED_FRACTION * is_collected.any(axis=0).sum()
    ):
        return None

    values, ids = table.values[first_rows], table.matrix.ids[first_rows]
    later_names = []
    for index, name in enumerate(table.names):
        collecting = order[is_collected[order, index]]
        if name == cohort_spec.outcome:
            rows = _select_outcome_rows(table, cohort_spec)
        elif len(collecting) and not is_first_event[collecting].any():
            # Last wins, below: the earliest row of a repeating event.
            rows = np.flatnonzero((events == collecting[0]) & is_filled[:, index])[::-1]
            later_names += [name] * (not is_baseline[collecting[0]])
        else:
            continue
        values[records[rows], index] = table.values[rows, index]
        ids[records[rows], table.positions[index]] = table.matrix.ids[rows, table.positions[index]]
    merge = RecordMerge(key_name, event_name, table.row_count - record_count, tuple(later_names))
    matrix = replace(table.matrix.take_rows(first_rows), ids=ids)
    return replace(table, values=values, matrix=matrix, merge=merge)


def _select_outcome_rows(table: Table, cohort_spec: CohortSpec) -> Ints:
    """Return the rows with an outcome entry, in increasing order of precedence."""
    if np.isnan(table.get_values(cohort_spec.outcome)).all():
        return np.arange(0)
    codes: Floats = (
        define_outcome(table, cohort_spec)[1]
        if cohort_spec.events
        else parse_outcome_column(table, cohort_spec.outcome)[1] * 0
    )
    # A later "lost to follow-up" overrides an earlier non-event, but not an event.
    cells = table.get_cells(cohort_spec.outcome)
    rows = np.flatnonzero(cells.ids[cells.inverse] != BLANK_ID)
    return rows[np.argsort(codes[rows] == 1, kind="stable")]
