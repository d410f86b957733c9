"""Detect a table whose patients were sampled by their outcome."""

import re
import unicodedata

import numpy as np
import pandas as pd

from ...arrays import Bools, Floats, Ints
from ...formatting import quote_text
from ..column import Outcome
from ..finding import Finding
from ..table import Table
from .identifiers import make_row_keys

CASE_CONTROL_KIND = "case_control"
MIN_MATCHED_SETS = 15
MIN_MATCHED_FRACTION = 0.9
MAX_SET_SIZE = 11  # One case and ten controls.
_SAMPLE_SIZE = 200

# Patterns match the output of `_normalize_words`.
_CASE = (
    "cases?|cas|cas[oi]s?|fall|falle|faelle|geval(len)?|casus(sen)?|kasus|tilfa?elde|tapaus|"
    "przypad(ek|ki)|pripad|eset|vaka|olgu|caz|случа[ий]|病例组?|症例群?|ケース|사례군?|환자군"
)
_CONTROL = (
    "[ck]ontrol{1,2}(s|e|es|en|er|i|o|os|a|y)?|kontroll?(gruppe|person(en)?)|controlegroep|ctrls?|"
    "temoins?|testigos?|verrokki|martor|контрол[ьи]|对照组?|対照群?|對照組?|コントロール|대조군?"
)
_QUALIFIER = r"healthy|normal|matched|population|hospital|community|group|groupe|grupo|\d+"
_CASE_VALUE = re.compile(rf"(({_QUALIFIER}) )*({_CASE})( ({_QUALIFIER}))*")
_CONTROL_VALUE = re.compile(rf"(({_QUALIFIER}) )*({_CONTROL})( ({_QUALIFIER}|san[oi]s?|sains?))*")
_DESIGN_NAME = re.compile(rf"({_CASE}) ?(vs |or )?({_CONTROL})|({_CONTROL}) ?(vs |or )?({_CASE})")
_CASE_NAME = re.compile(rf"(is )?({_CASE}|cc)( status)?")
# Opposite these values, "control" is a trial's arm or the control of a disease.
_OTHER_MEANING = re.compile(r"control|treat|interven|experiment|fail|progress|relaps|recurr")
# "Fall" is German for a case, but in English it is an ordinary outcome.
_AMBIGUOUS_CASE_WORD = "fall"


def find_case_control_design(
    table: Table, outcome: Outcome, row_indices: Ints, is_event: Bools
) -> Finding | None:
    """The finding's columns are the outcome and, if there is one, the matched-set column."""
    set_column = _find_set_column(table, outcome.column.name, row_indices, is_event)
    if set_column:
        evidence = f"{quote_text(set_column)} groups each case with its controls"
    elif _names_cases_and_controls(outcome, is_event):
        evidence = f"{quote_text(outcome.column.name)} names cases or controls"
    else:
        return None
    return Finding(
        CASE_CONTROL_KIND,
        (outcome.column.name, set_column) if set_column else (outcome.column.name,),
        f"This looks like a case-control table: {evidence}. Its share of events was then chosen "
        "by the study, so risks depend on the prevalence that you state."
        + " The effects of the factors that it was matched on cannot be learned from it."
        * bool(set_column),
    )


def _names_cases_and_controls(outcome: Outcome, is_event: Bools) -> bool:
    column = outcome.column
    names = [_normalize_words(name) for name in (column.name, column.label)]
    if any(map(_DESIGN_NAME.search, names)):
        return True
    values = [_normalize_words(column.get_value_label(value)) for value in column.categories]
    others = [value for value in values if not _CONTROL_VALUE.fullmatch(value)]
    if 0 < len(others) < len(values):
        return not any(map(_OTHER_MEANING.search, others))
    # Cohort studies have cases and non-cases too, so these names need an exact 1:k ratio.
    names_cases = any(
        pattern.fullmatch(text) and _AMBIGUOUS_CASE_WORD not in text
        for pattern, texts in ((_CASE_VALUE, values), (_CASE_NAME, names))
        for text in texts
    )
    minority_count, majority_count = sorted(np.bincount(is_event, minlength=2))
    exact_totals = minority_count * np.arange(1, MAX_SET_SIZE)
    return names_cases and majority_count in exact_totals


def _normalize_words(text: str) -> str:
    """Lower-case words, without the accents of Latin letters."""
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    unaccented = re.sub(r"(?<=[a-z])[\u0300-\u036f]+", "", decomposed)
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", unaccented)))


def _find_set_column(table: Table, outcome_name: str, row_indices: Ints, is_event: Bools) -> str:
    """A column whose values each have one event and its controls, whatever its name; else ""."""
    event_rows, non_event_rows = row_indices[is_event], row_indices[~is_event]
    if not MIN_MATCHED_SETS <= len(event_rows) <= len(non_event_rows) / MIN_MATCHED_FRACTION:
        return ""
    for index, column in enumerate(table.columns):
        if column.name == outcome_name or column.kind == "date":
            continue
        keys = (
            make_row_keys(table, column.name) if column.kind == "text" else table.values[:, index]
        )
        # A cheap test first: nearly every control must have a case's value.
        if np.isin(keys[non_event_rows[:_SAMPLE_SIZE]], keys[event_rows]).mean() < 0.8:
            continue
        if are_matched_sets(keys[row_indices], is_event):
            return column.name
    return ""


def are_matched_sets(keys: Floats | Ints, is_event: Bools) -> bool:
    sets = pd.factorize(keys, use_na_sentinel=False)[0]
    sizes, event_counts = np.bincount(sets), np.bincount(sets, is_event)
    is_matched = (event_counts == 1) & (sizes > 1) & (sizes <= MAX_SET_SIZE)
    return is_matched.sum() >= MIN_MATCHED_SETS and is_matched[sets].mean() >= MIN_MATCHED_FRACTION
