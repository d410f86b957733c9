"""Detect identifiers, dates and free text, and turn an identifier into row keys."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from ...arrays import Floats, Ints
from ..column import Column
from ..names import split_name_words
from ..parsing.numbers import match_regex
from ..roles import Proposal
from ..table import Table
from .leakage import ScreenedColumn

SUBJECT_TERMS = (
    r"(patient|pat|pt|subject|subj|participant|person|individual|case|record|study|animal)"
)
ID_TERMS = r"(id|no|nr|num|number|code|key|name)"
PATIENT_NAME = re.compile(
    rf"(unique )?{SUBJECT_TERMS} ?({ID_TERMS}|nbr)?|id {SUBJECT_TERMS}|id|pid|mrn|usubjid|seqn|ssn"
    r"|(nhs|hospital|medical record|chart) (no|number)|(full )?name"
)
IDENTIFIER_NAME = re.compile(
    r".*\b(id|uuid|guid|identifier|mrn)\b.*|(row|serial|sl|s|sample|accession|encounter|admission)"
    r" ?(id|no|nr|num|number|names?|code number)|row|index|idx|no|nr|obs|unnamed \d+"
    r"|(first|last|sur|fore) ?name|(tele)?phone( number)?|(zip|post) ?code"
)
MIN_IDENTIFIERS = 10
MIN_LONG_CODE = 10_000
_IDENTIFIER_REASON = "identifies rows or patients and says nothing about their health"


def propose_identifiers(table: Table) -> Iterator[Proposal]:
    split_names = {column.component.source for column in table.columns if column.component}
    for column, values in zip(table.columns, table.values.T, strict=True):
        if column.name in split_names:
            continue
        kind, reason = "identifier", ""
        if column.kind == "date":
            kind, reason = "date", "holds dates, which will not recur in new patients"
        elif _is_identifier(table, column, values):
            reason = _IDENTIFIER_REASON
        elif column.kind == "text":
            reason = "is text with too many different values to be categories"
        if reason:
            yield Proposal(column.name, "unused", kind, reason)


def propose_random_codes(candidates: Iterable[ScreenedColumn]) -> Iterator[Proposal]:
    """Flag long, distinct and evenly spread numbers, unless they go with the outcome."""
    for candidate in candidates:
        distinct = candidate.crosstab.levels
        if (
            len(distinct) >= max(100, 0.95 * len(candidate.values))
            and could_be_code(candidate.column, candidate.values)
            and _is_long_code(distinct)
            and _is_evenly_spread(distinct)
            and candidate.z_score < 3
        ):
            yield Proposal(candidate.column.name, "unused", "identifier", _IDENTIFIER_REASON)


def has_patient_name(name: str) -> bool:
    return bool(PATIENT_NAME.fullmatch(split_name_words(name)))


def could_be_code(column: Column, values: Floats) -> bool:
    """Whether the values are labels, or whole numbers without the shape of a measurement."""
    if column.kind == "category":
        return len(column.categories) >= MIN_IDENTIFIERS
    if column.unit or column.valid_max is not None or _has_fractions(values[:100]):
        return False
    distinct = np.sort(pd.unique(values[~np.isnan(values)]))
    if len(distinct) < 2 * MIN_IDENTIFIERS or distinct[0] < 0 or _has_fractions(distinct):
        return False
    is_dense = (np.diff(distinct) == 1).mean() >= 0.8
    return bool(is_dense or _is_long_code(distinct) or _is_evenly_spread(distinct))


def _is_identifier(table: Table, column: Column, values: Floats) -> bool:
    is_patient = has_patient_name(column.name)
    name_match = IDENTIFIER_NAME.fullmatch(split_name_words(column.name))
    is_named = is_patient or bool(name_match) or column.name == "#"
    if column.kind == "text":
        return is_named
    present = values[~np.isnan(values)]
    if not len(present) or _has_fractions(present):
        return is_patient and len(np.unique(present)) >= MIN_IDENTIFIERS
    distinct, counts = np.unique(present, return_counts=True)
    # Test for uniform counts, not uniqueness, to detect identifiers in a duplicated file.
    is_uniform = (counts == np.median(counts)).mean() >= 0.9 and len(distinct) >= len(present) / 4
    if is_named:  # A low-cardinality "admission_type_id" is a category.
        min_count = MIN_IDENTIFIERS * (1 if is_patient else 3)
        return len(distinct) >= min(min_count, 0.9 * table.row_count)
    if column.kind == "category":
        is_label = all(re.fullmatch(r"\D{1,8}\d{2,}", text) for text in column.categories)
        is_balanced = bool(counts.max() <= 2 * counts.min())
        return is_label and is_balanced and len(distinct) >= 2 * MIN_IDENTIFIERS
    if not is_uniform or len(distinct) < MIN_IDENTIFIERS or column.valid_min is not None:
        return False
    is_consecutive = (np.diff(distinct) == 1).mean() >= 0.8
    is_serial = len(distinct) >= 30 and (np.diff(present) > 0).all()
    is_long_code = _is_long_code(distinct) and distinct[0] >= max(1e6, distinct[-1] / 10)
    return bool(is_consecutive or is_serial or is_long_code)


def _has_fractions(values: Floats) -> bool:
    return bool((values > np.floor(values)).any())


def _is_long_code(distinct: Floats) -> bool:
    """A measurement this large, such as a platelet count, is rounded."""
    return bool(np.median(distinct) >= MIN_LONG_CODE and (distinct % 10).any())


def _is_evenly_spread(distinct: Floats) -> bool:
    """Kolmogorov-Smirnov test of uniformity, at about the 5% level."""
    positions = (distinct - distinct[0]) / np.ptp(distinct)
    distance = np.abs(positions - np.linspace(0, 1, len(distinct))).max()
    return bool(distance * np.sqrt(len(distinct)) < 1.4)


def make_row_keys(table: Table, name: str, strip_suffix: bool = False) -> Ints:
    """Return keys that are equal for equal identifiers and unique for missing ones."""
    cells = table.get_cells(name)
    texts = pc.replace_substring_regex(pc.utf8_lower(cells.arrow_texts), r"^0+|\.0+$", "")
    if strip_suffix:
        texts = pc.replace_substring_regex(texts, r"[-_. /][a-z]?\d{1,3}$", "")
    keys = texts.dictionary_encode().indices.to_numpy().astype(np.intp)[cells.inverse]
    is_missing = np.isnan(table.get_values(name))
    # A spreadsheet rounds long identifiers to 4.00012E+11, so equal texts prove nothing.
    is_missing |= match_regex(cells.arrow_texts, r"^\d([.,]\d{1,5})?[eE]\+\d\d$")[cells.inverse]
    return np.where(is_missing, len(cells.ids) + np.arange(table.row_count), keys)
