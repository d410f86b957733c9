"""Encode the specified outcome column and event values as binary labels."""

import re
from copy import replace

import numpy as np

from ..arrays import Floats
from ..errors import RiskSwarmError
from ..formatting import format_list, format_quoted_list, quote_text
from .cohort_spec import CohortSpec
from .column import Column, Outcome
from .parsing.categories import NO_TOKENS, YES_TOKENS, CategoryIndex, normalize_category
from .parsing.cell_values import parse_cells
from .parsing.codes import NON_RESPONSE_DIGITS, SENTINELS
from .parsing.inference import make_categorical
from .parsing.missing_values import AMBIGUOUS_TOKENS
from .table import Table

MAX_OUTCOME_VALUES = 50
UNKNOWN_OUTCOME = re.compile(
    r"^(lost\b|loss to|ltfu?$|lfu$|withdr(ew|awn)|drop(ped)?.?out|no follow|no data|untrace|unclear"
    r"|unknown|undetermined|indeterminate|not (yet )?(known|evalua|asse|record|avail|reach)"
    r"|unbekannt|inconnu|perdue? de vue|desconocid|perdid|sconosciut|onbekend|okänd|неизвест|不明)"
)


def parse_outcome_column(table: Table, name: str) -> tuple[Column, Floats]:
    """Return the categorical column and each row's code. "unknown" counts as missing."""
    column, cells = table.get_column(name), table.get_cells(name)
    is_present = np.zeros(len(cells.ids), dtype=bool)
    is_present[cells.inverse[~np.isnan(table.values[:, table.get_column_index(name)])]] = True
    if column.kind == "number":  # "3a" among grades 1 to 4 is still an outcome.
        is_present |= cells.vocabulary.is_word[cells.ids]
    if (
        is_present.sum() > 4 * MAX_OUTCOME_VALUES
        or len({*map(normalize_category, cells.get_texts(is_present))}) > MAX_OUTCOME_VALUES
    ):
        raise RiskSwarmError(
            f"{quote_text(column.name)} has {is_present.sum():,} different values, so it is not an "
            "outcome that did or did not happen. Choose a column with a few values."
        )
    unknown = [
        text for text in cells.get_texts(is_present) if text.lower() in AMBIGUOUS_TOKENS - {"-"}
    ]
    codes = tuple(dict.fromkeys([*filter(None, cells.get_texts(~is_present)), *unknown]))
    base_column = Column(
        column.name,
        "category",
        column.label,
        missing_codes=codes,
        headerless_indices=column.headerless_indices,
    )
    column = make_categorical(base_column, cells, column.value_labels)
    return column, parse_cells(cells, column).values[cells.inverse]


def define_outcome(table: Table, cohort_spec: CohortSpec) -> tuple[Outcome, Floats]:
    """Return the outcome and 1, 0 or NaN (missing) for each row."""
    column, codes = parse_outcome_column(table, cohort_spec.outcome)
    name, values = (
        quote_text(column.name),
        format_list((quote_text(format_category(column, c)) for c in column.categories), 12),
    )
    if len(column.categories) < 2:
        description = f"is {values} for every patient" if column.categories else "is empty"
        raise RiskSwarmError(
            f"The outcome {name} {description}. A model needs patients with and without the event."
        )
    if not cohort_spec.events:
        raise RiskSwarmError(f"Say which values of {name} are the event. It has {values}.")
    index = CategoryIndex(column)
    code_by_event = {event: index.find_code(str(event).strip()) for event in cohort_spec.events}
    event_codes = sorted({code for code in code_by_event.values() if code is not None})
    # Codebook events may be absent (a site with only grade 1); any other absent event is an error.
    codebook_events = (
        table.codebook.events if table.codebook and table.codebook.outcome == column.name else ()
    )
    absent = [
        e
        for e, code in code_by_event.items()
        if code is None and not (event_codes and e in codebook_events)
    ]
    if absent:
        raise RiskSwarmError(
            f"No patient has {format_quoted_list(absent)} in {name}. It has {values}."
        )
    events = tuple(column.categories[code] for code in event_codes)
    correction = table.options.corrections.get(column.name)
    if not correction or correction.missing_codes is None:
        column, codes = _remove_unknown_categories(column, codes, events)
        event_codes = [column.categories.index(event) for event in events]
    non_events = tuple(category for category in column.categories if category not in events)
    if not non_events:
        raise RiskSwarmError(
            f"Every value of {name} was chosen as the event. A model needs patients without it too."
        )
    matches_codebook = set(events) == set(codebook_events) & set(column.categories)
    codebook_label = table.codebook.event_label if table.codebook and matches_codebook else ""
    outcome = Outcome(
        column,
        events,
        non_events,
        cohort_spec.label or codebook_label or _infer_label(column, events),
    )
    return outcome, np.where(np.isnan(codes), np.nan, np.isin(codes, event_codes))


def _remove_unknown_categories(
    column: Column, codes: Floats, events: tuple[str, ...]
) -> tuple[Column, Floats]:
    """Turn the non-events that say nothing about the outcome into missing codes."""
    keys = {c: normalize_category(column.get_value_label(c)) for c in column.categories}
    unknown = {c for c, key in keys.items() if key in AMBIGUOUS_TOKENS - {"-"}}
    unknown |= {c for c, key in keys.items() if UNKNOWN_OUTCOME.match(key)}
    # Beside the words yes and no, a third answer is neither, in any language.
    words = {key for key in keys.values() if len(key) > 1}
    if words & {*YES_TOKENS} and words & {*NO_TOKENS}:
        unknown |= {
            category
            for category, key in keys.items()
            if re.split(r"\W", key)[0] not in (*YES_TOKENS, *NO_TOKENS)
        }
    # A non-response code stands apart from a run of consecutive codes: 0, 1, 2 and 9.
    numbers = {int(key): c for c, key in keys.items() if re.fullmatch(r"-?\d{1,7}", key)}
    suspects = {
        number
        for number in numbers.keys() & {*SENTINELS, *NON_RESPONSE_DIGITS}
        if number not in NON_RESPONSE_DIGITS or min(NON_RESPONSE_DIGITS) - 1 not in numbers
    }
    run = sorted(numbers.keys() - suspects)
    if len(run) >= 2 and run[-1] - run[0] == len(run) - 1:
        unknown |= {numbers[number] for number in suspects}
    known = tuple(c for c in column.categories if c in events or c not in unknown)
    if len(known) in (len(column.categories), len(events)):
        return column, codes
    removed = tuple(category for category in column.categories if category not in known)
    new_codes = np.array([known.index(c) if c in known else np.nan for c in column.categories])
    column = replace(
        column,
        categories=known,
        missing_codes=column.missing_codes + removed,
        value_labels={c: label for c, label in column.value_labels.items() if c in known},
    )
    return column, np.append(new_codes, np.nan)[np.nan_to_num(codes, nan=-1).astype(int)]


def format_category(column: Column, category: str) -> str:
    """Format a category with its value label, if any: "1 (Died)"."""
    label = column.get_value_label(category)
    return label if label.casefold() == category.casefold() else f"{category} ({label})"


def _infer_label(column: Column, events: tuple[str, ...]) -> str:
    labels = [column.get_value_label(event) for event in events]
    is_generic_name = re.fullmatch(
        r"(?i)y|target|class|label|outcome|status|column_\d+", column.title
    )
    if len(column.categories) == 2 and labels[0].casefold() in YES_TOKENS and not is_generic_name:
        return column.title.replace("_", " ")
    if {label.casefold() for label in labels} <= {"dead", "died", "death", "deceased"}:
        return "death"
    return f"{column.title} = {' or '.join(labels)}"
