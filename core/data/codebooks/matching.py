"""Match a table to a codebook by its values, and by its column names if present."""

from copy import replace

import numpy as np

from ..names import NameIndex
from ..parsing.categories import normalize_category
from ..parsing.cell_matrix import ColumnCells
from ..parsing.cell_values import match_missing_codes
from ..parsing.sheet import ColumnMetadata
from .breast import BREAST
from .codebook import Codebook, CodebookEntry
from .diabetes import DIABETES
from .heart import HEART, RECODED_HEART
from .kidney import KIDNEY
from .liver import HEPATITIS, LIVER

CODEBOOKS = (HEART, RECODED_HEART, KIDNEY, DIABETES, HEPATITIS, BREAST, LIVER)
# Smaller tables match too many codebooks.
MIN_ROWS = 20
MIN_MATCH_FRACTION = 0.9


def match_codebook(
    metadata: list[ColumnMetadata], columns: list[ColumnCells], has_header: bool, decimal: str
) -> tuple[Codebook | None, list[ColumnMetadata]]:
    """Return the matching codebook, or None, and the merged column metadata."""
    if len(columns[0].inverse) < MIN_ROWS:
        return None, metadata
    names = NameIndex(column.name for column in metadata)
    for codebook in CODEBOOKS:
        if has_header:
            entries = _match_entries_by_name(codebook, names)
        else:
            entries = dict(enumerate(codebook.entries))
            if len(entries) != len(columns):
                continue
        if entries and all(
            _matches_entry(entry, columns[index], decimal) for index, entry in entries.items()
        ):
            merged, outcome = list(metadata), ""
            for index, entry in entries.items():
                merged[index] = _merge_metadata(metadata[index], entry.metadata, has_header)
                if entry.metadata.name == codebook.outcome:
                    outcome = merged[index].name
            return replace(codebook, outcome=outcome), merged
    return None, metadata


def _match_entries_by_name(codebook: Codebook, names: NameIndex) -> dict[int, CodebookEntry]:
    """Return entries by column index; empty if the table lacks a codebook predictor."""
    entries = {}
    for entry in codebook.entries:
        name = entry.metadata.name
        matches = map(names.find_index, (name, *codebook.aliases.get(name, ())))
        position = next((index for index in matches if index is not None), None)
        if position is not None:
            entries[position] = entry
        elif name not in (codebook.outcome, "id"):
            return {}
    return entries


def _matches_entry(entry: CodebookEntry, cells: ColumnCells, decimal: str) -> bool:
    metadata, labels = entry.metadata, entry.metadata.value_labels
    present = ~cells.vocabulary.is_missing[cells.ids]
    if entry.median_range is None:
        if present.sum() > 10 * len(labels):
            return False
        is_known = np.array([normalize_category(text) in labels for text in cells.texts])
        if not (is_known | match_missing_codes(cells, metadata.missing_codes))[present].all():
            return False
        known_count = cells.counts[is_known].sum()
        return bool(known_count >= MIN_MATCH_FRACTION * cells.counts[present].sum())
    values = cells.get_numbers(decimal)
    if metadata.valid_range and metadata.valid_range[0] > 0:
        present &= values != 0
    if not present.any():
        return True
    values, counts = np.nan_to_num(values[present], nan=np.inf), cells.counts[present]
    median = np.quantile(values, 0.5, weights=counts, method="inverted_cdf")
    return bool(entry.median_range[0] <= median <= entry.median_range[1])


def _merge_metadata(
    from_file: ColumnMetadata, from_codebook: ColumnMetadata, has_header: bool
) -> ColumnMetadata:
    """The file's metadata takes precedence."""
    return replace(
        from_codebook,
        name=from_file.name if has_header else from_codebook.name,
        label=from_file.label or from_codebook.label,
        unit=from_file.unit or from_codebook.unit,
        value_labels=from_file.value_labels or from_codebook.value_labels,
        missing_codes=from_file.missing_codes + from_codebook.missing_codes,
    )
