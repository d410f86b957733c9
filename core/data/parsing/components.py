"""Split cells that hold several values: a blood pressure, or the options of a multi-select."""

import re
from collections import Counter

import pyarrow as pa

from ..column import Component
from .categories import normalize_category
from .cell_matrix import TEXT_TYPE, ColumnCells, build_column_cells
from .sheet import ColumnMetadata

PRESSURE = re.compile(r"(?i)(?P<systolic>\d{1,3}) ?/ ?(?P<diastolic>\d{1,3}) ?(mm ?hg)?")
OPTION_SEPARATOR = re.compile(r"\s*[,;|]\s*")
MAX_OPTIONS = 40
MAX_COMBINATIONS = 5000


def infer_components(cells: ColumnCells, name: str) -> list[Component]:
    vocabulary = cells.vocabulary
    if not vocabulary.has_separator[cells.ids].any():
        return []
    present = ~vocabulary.is_missing[cells.ids]
    is_word = vocabulary.is_word[cells.ids]
    if cells.counts[is_word].sum() > cells.counts[present].sum() / 2:
        matches = map(PRESSURE.fullmatch, cells.get_texts(is_word))
        is_pressure = [*map(_is_plausible_pressure, matches)]
        if cells.counts[is_word][is_pressure].sum() > cells.counts[present].sum() / 2:
            return [Component(name, "systolic"), Component(name, "diastolic")]
    if present.sum() > MAX_COMBINATIONS:
        return []
    return [Component(name, "option", text) for text in _infer_options(cells.get_texts(present))]


def _is_plausible_pressure(match: re.Match[str] | None) -> bool:
    """Not a visual acuity such as 20/40, nor a combined dose such as 875/125."""
    if not match:
        return False
    systolic, diastolic = int(match["systolic"]), int(match["diastolic"])
    return 50 <= systolic <= 300 and systolic / 3 < diastolic < systolic


def _infer_options(texts: list[str]) -> list[str]:
    """Options recur, alone or in other combinations, and never twice in one cell."""
    selections = [OPTION_SEPARATOR.split(text.strip(",;| ")) for text in texts]
    spellings = {normalize_category(part): part for parts in selections for part in parts}
    if len(spellings) > MAX_OPTIONS:
        return []
    key_lists = [[*map(normalize_category, parts)] for parts in selections]
    combinations = [keys for keys in key_lists if len(keys) > 1]
    singles = {keys[0] for keys in key_lists if len(keys) == 1}
    counts = Counter(key for keys in key_lists for key in keys)
    recurring_count = sum(key in singles or count > 1 for key, count in counts.items())
    if (
        len(combinations) < 2
        or len(singles & {key for keys in combinations for key in keys}) < 2
        or recurring_count < 0.8 * len(counts)
        or any(len(set(keys)) < len(keys) for keys in combinations)
    ):
        return []
    if all(key.isdecimal() for key in counts) and max(map(len, combinations)) == 2:
        # Each cell may instead have a decimal comma: 1,5 and 2,5 are halves, and 2,1 is no list.
        is_ascending = all(int(first) < int(second) for first, second in combinations)
        is_halves = {second for _, second in combinations} <= {"5", "25", "50", "75"}
        occur_alone = singles >= counts.keys()
        if is_halves or not (is_ascending and occur_alone) or any(key[0] == "0" for key in counts):
            return []
    return [spellings[key] for key in sorted(spellings, key=lambda key: key.zfill(4))]


def describe_component(component: Component) -> ColumnMetadata:
    if component.kind == "option":
        return ColumnMetadata(f"{component.source}: {component.option}", "category")
    return ColumnMetadata(f"{component.source} {component.kind}", "number", unit="mmHg")


def extract_component(cells: ColumnCells, component: Component) -> ColumnCells:
    """A missing cell stays missing, and a lone number is not a valid pressure."""

    def extract_text(text: str) -> str:
        if component.kind == "option":
            keys = map(normalize_category, OPTION_SEPARATOR.split(text))
            return "yes" if normalize_category(component.option) in keys else "no"
        match = PRESSURE.fullmatch(text)
        return match[component.kind] if match else f"{text}/?"

    is_missing = cells.vocabulary.is_missing[cells.ids]
    texts = [
        text if missing and text.lower() != "none" else extract_text(text)
        for text, missing in zip(cells.texts, is_missing, strict=True)
    ]
    return build_column_cells(pa.array(texts, TEXT_TYPE), cells.inverse)
