"""Generate findings for cells that parsing reinterpreted or discarded."""

from collections.abc import Iterator

import numpy as np

from ...arrays import Bools, Ints
from ...formatting import (
    format_count,
    format_line_numbers,
    format_list,
    format_quoted_list,
    quote_text,
)
from ..column import Column
from ..finding import Finding
from ..options import Correction
from .categories import normalize_spelling
from .cell_matrix import ColumnCells
from .cell_values import ParseResult, ParseStatus
from .decimal_marks import is_ambiguous_number
from .missing_values import UNCALCULATED_FORMULA
from .numbers import match_regex
from .units import (
    compute_unit_factors,
    find_scale_clusters,
    find_unconverted_suffixes,
    group_by_suffix,
)

CORRECTION_HINT = "under “Correct a column”"


def has_ambiguous_decimal(cells: ColumnCells, column: Column) -> bool:
    """Whether the column has numbers such as 1,234 and no known decimal mark."""
    return column.kind == "number" and not column.decimal and bool(is_ambiguous_number(cells).any())


def report_parse_findings(
    cells: ColumnCells, column: Column, parsed: ParseResult, lines: Ints, correction: Correction
) -> Iterator[Finding]:
    name, columns = quote_text(column.name), (column.name,)

    def format_cell_count(mask: Bools) -> str:
        return format_count(cells.counts[mask].sum(), "value")

    def format_examples(mask: Bools) -> str:
        return format_quoted_list(cells.get_texts(np.flatnonzero(mask)[:3]))

    if has_ambiguous_decimal(cells, column):
        yield Finding(
            "ambiguous",
            columns,
            f"{name} has values such as {format_examples(is_ambiguous_number(cells))}, and "
            "nothing in the file shows whether that mark separates decimals or thousands. It is "
            "left out.",
            f"Choose its decimal mark {CORRECTION_HINT}, or save it without thousands marks.",
        )
    if column.kind == "category":
        yield from _report_merged_spellings(cells, column, parsed)
    is_reported = np.zeros(len(cells.ids), dtype=bool)
    if column.kind == "number" and not column.date_order:
        yield from _report_suffixes(cells, column)
        if (
            correction.unit is None
            and (unconverted := find_unconverted_suffixes(cells, column)).any()
        ):
            is_reported = unconverted
            yield Finding(
                "mixed_units",
                columns,
                f"{name} has {format_cell_count(unconverted)} in what seems another unit, such as "
                f"{format_examples(unconverted)}. It is left out.",
                f"State the unit of the other values {CORRECTION_HINT}. These are then converted "
                "to it, or read as missing if they cannot be.",
            )
        elif correction.unit is None and correction.possible is None:
            yield from _report_scale_clusters(cells, column, parsed)
    if not parsed.status.any():
        return
    if UNCALCULATED_FORMULA in cells.get_texts(cells.vocabulary.is_missing[cells.ids]):
        yield Finding(
            "layout",
            columns,
            f"{name} has formulas whose results are not stored in the file. They are read as "
            "missing.",
            "Open the workbook in Excel and save it, which stores them.",
        )
    is_zero = cells.get_numbers(".") == 0
    coded = parsed.status == ParseStatus.MISSING_CODE
    if column.kind == "number" and (zeros := coded & is_zero).any():
        coded &= ~zeros
        yield Finding(
            "zero_as_missing",
            columns,
            f"{name} is 0 in {format_count(cells.counts[zeros].sum(), 'row')}, which cannot be a "
            "measurement and is read as missing.",
            f"If the zeros are real, remove 0 from its missing codes {CORRECTION_HINT}.",
        )
    if coded.any():
        yield Finding(
            "missing_code",
            columns,
            f"In {name}, {format_examples(coded)} stands for “not known”: "
            f"{format_cell_count(coded)} read as missing.",
            f"If it is a real value, remove it from the missing codes {CORRECTION_HINT}.",
        )
    if (impossible := parsed.status == ParseStatus.OUT_OF_RANGE).any():
        values = cells.get_numbers(column.decimal)[impossible]
        extremes = format_list(f"{value:g}" for value in sorted({values.min(), values.max()}))
        yield Finding(
            "implausible_values",
            columns,
            f"{name} has {format_cell_count(impossible)} that cannot be right, such as {extremes} "
            f"({format_valid_range(column)}), now read as missing.",
            f"Change its possible range {CORRECTION_HINT}.",
        )
    if (limits := parsed.status == ParseStatus.LIMIT).any():
        yield Finding(
            "detection_limit",
            columns,
            f"{name} has {format_cell_count(limits)} written as a limit, such as "
            f"{format_examples(limits)}. Each was read as the limit itself"
            f"{' (90, for an age of about 300)' if column.has_shifted_ages else ''}, so the "
            "column stays numeric.",
            f"To treat them as unknown, add them to its missing codes {CORRECTION_HINT}.",
        )
    is_missing_word = (parsed.status == ParseStatus.MISSING) & cells.vocabulary.is_word[cells.ids]
    unparsed = (parsed.status == ParseStatus.INVALID) | is_missing_word
    unparsed &= ~is_reported
    if column.kind == "number" and unparsed.any():
        yield Finding(
            "unreadable_values",
            columns,
            f"{name} holds numbers, apart from {format_cell_count(unparsed)} such as "
            f"{format_examples(unparsed)} "
            f"({format_line_numbers(lines[unparsed[cells.inverse]])}). Those were read as missing.",
            f"Mend them in the file, or make the column a category {CORRECTION_HINT}.",
        )


def _report_suffixes(cells: ColumnCells, column: Column) -> Iterator[Finding]:
    masks = group_by_suffix(cells)
    if [*masks] == [""]:
        return
    factors = compute_unit_factors(cells, column)
    is_other = np.zeros(len(factors), dtype=bool)
    for suffix, mask in masks.items():
        is_other |= mask & (suffix not in ("", "%", column.unit))
    is_compound = match_regex(cells.arrow_texts, r"^\d+ ?[+:] ?\d")
    is_reinterpreted = (is_other | is_compound | (factors != 1)) & ~np.isnan(factors)
    if is_reinterpreted.any():
        index = np.flatnonzero(is_reinterpreted)[:1]
        value = (cells.get_numbers(column.decimal) * factors)[index[0]]
        yield Finding(
            "converted_values",
            (column.name,),
            f"{quote_text(column.name)} has "
            f"{format_count(cells.counts[is_reinterpreted].sum(), 'value')} with a flag or a "
            f"unit of their own: {quote_text(cells.get_texts(index)[0])} was read as "
            f"{f'{value:.4g} {column.unit}'.strip()}.",
            f"If that is wrong, change its unit or kind {CORRECTION_HINT}.",
        )


def _report_scale_clusters(
    cells: ColumnCells, column: Column, parsed: ParseResult
) -> Iterator[Finding]:
    if clusters := find_scale_clusters(parsed.values, cells.counts):
        lower, upper = (f"{len(c):,} values from {c[0]:g} to {c[-1]:g}" for c in clusters)
        yield Finding(
            "mixed_units",
            (column.name,),
            f"{quote_text(column.name)} may mix two units: it has {lower} and {upper}, "
            "with none between. It is left out.",
            f"Set its possible range {CORRECTION_HINT} to keep one group and read the other as "
            "missing. If both are in one unit, state that unit there.",
        )


def format_valid_range(column: Column) -> str:
    minimum, maximum = column.valid_min, column.valid_max
    if minimum is None and maximum is None:
        return "no measurement is so large"
    if minimum is not None and maximum is not None:
        return f"possible values run from {minimum:g} to {maximum:g}"
    return f"the least possible is {minimum:g}" if maximum is None else f"the most is {maximum:g}"


def _report_merged_spellings(
    cells: ColumnCells, column: Column, parsed: ParseResult
) -> Iterator[Finding]:
    merged = [
        f"{quote_text(text)} as {quote_text(column.categories[int(code)])}"
        for text, code in zip(cells.texts, parsed.values, strict=True)
        if not np.isnan(code) and normalize_spelling(text) != column.categories[int(code)]
    ]
    if merged:
        yield Finding(
            "spelling",
            (column.name,),
            f"{quote_text(column.name)} spells a category in several ways. Read "
            f"{format_list(merged)}.",
            "If they differ in meaning, give them different words in the file.",
        )
