"""Codebook types and constructors for their entries."""

from dataclasses import dataclass, field

from ..parsing.sheet import ColumnMetadata


@dataclass(frozen=True)
class CodebookEntry:
    metadata: ColumnMetadata
    median_range: tuple[float, float] | None  # A matching column's median lies in this range.


@dataclass(frozen=True)
class Codebook:
    title: str
    entries: tuple[CodebookEntry, ...]  # In the order of the original file.
    outcome: str = ""
    events: tuple[str, ...] = ()  # Used only to label the user's outcome.
    event_label: str = ""
    aliases: dict[str, tuple[str, ...]] = field(default_factory=dict)  # By entry name.


def define_number(
    name: str,
    label: str,
    unit: str,
    median_range: tuple[float, float],
    valid_range: tuple[float, float] | None = None,
    *,
    missing: tuple[str, ...] = (),
) -> CodebookEntry:
    metadata = ColumnMetadata(
        name, "number", label, unit, missing_codes=missing, valid_range=valid_range
    )
    return CodebookEntry(metadata, median_range)


def define_category(
    name: str, label: str, value_labels: dict[str, str], *, missing: tuple[str, ...] = ()
) -> CodebookEntry:
    return CodebookEntry(ColumnMetadata(name, "category", label, "", value_labels, missing), None)


def enumerate_labels(first_code: int, *labels: str) -> dict[str, str]:
    return {str(code): label for code, label in enumerate(labels, start=first_code)}


def capitalize_labels(*words: str) -> dict[str, str]:
    return {word: word.capitalize() for word in words}
