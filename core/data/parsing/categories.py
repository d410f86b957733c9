"""Normalize category spellings: Yes, yes and Y; 1 and 1.0; a code and its label."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from ..column import Column
from ..names import convert_to_half_width, normalize_text

YES_TOKENS = ["yes", "y", "true", "t", "1", "ja", "oui", "si", "sí", "wahr", "vrai"]
NO_TOKENS = ["no", "n", "false", "f", "0", "nein", "non", "falsch", "faux"]
# A map applies only if it covers the whole column: N may otherwise mean "normal".
SYNONYM_MAPS = [
    dict.fromkeys(YES_TOKENS, "yes") | dict.fromkeys(NO_TOKENS, "no"),
    dict.fromkeys(["male", "m", "man"], "male") | dict.fromkeys(["female", "f", "woman"], "female"),
    dict.fromkeys(["positive", "pos", "+"], "positive")
    | dict.fromkeys(["negative", "neg", "-"], "negative"),
]
DECIMAL = re.compile(r"(-?\d+)[.,](\d*?)0*")
FORMULA_ESCAPE = re.compile("^'(?=[-+=@])")  # As in an exported CSV file.
TRAILING_PERIOD = re.compile(r"(?<=[^\W\d_])\.$")


def normalize_spelling(text: str) -> str:
    """Normalize whitespace, and map 1, 1.0 and 1,00 to one form."""
    text = FORMULA_ESCAPE.sub("", convert_to_half_width(text))
    number = DECIMAL.fullmatch(text)
    if number and not re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
        return f"{number[1]}.{number[2]}".rstrip(".")
    return normalize_text(text)


def normalize_category(text: str) -> str:
    return TRAILING_PERIOD.sub("", normalize_spelling(text).casefold())


def find_synonym_map(keys: Sequence[str], context: Sequence[str] = ()) -> Mapping[str, str]:
    synonym_maps = (_disambiguate_f(synonyms, [*keys, *context]) for synonyms in SYNONYM_MAPS)
    return next((synonyms for synonyms in synonym_maps if all(key in synonyms for key in keys)), {})


def _disambiguate_f(synonyms: Mapping[str, str], keys: Sequence[str]) -> Mapping[str, str]:
    """Map F to false only if T is present; otherwise "female" would match the sex coded 0."""
    if synonyms.get("f") != "no" or {"t", "true", "false"} & set(keys):
        return synonyms
    return {word: canonical for word, canonical in synonyms.items() if word != "f"}


def infer_categories(texts: Sequence[str], counts: Sequence[int]) -> tuple[str, ...]:
    """Return each category's most frequent spelling, sorted by normalized key."""
    keys = [normalize_category(text) for text in texts]
    synonyms = find_synonym_map(keys)
    if not synonyms and len(set(keys)) == 1 and len(keys[0]) == 2:
        keys = [normalize_spelling(text) for text in texts]  # The genotypes AA, Aa and aa.
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for text, key, count in zip(texts, keys, counts, strict=True):
        spellings[synonyms.get(key, key)][normalize_spelling(text)] += count
    ordered = (spellings[key] for key in sorted(spellings, key=_get_natural_sort_key))
    return tuple(max(sorted(counter), key=counter.__getitem__) for counter in ordered)


def _get_natural_sort_key(key: str) -> tuple[float, str]:
    number = re.match(r"-?\d{1,18}(\.\d+)?", key)
    return (float(number[0]) if number else float("inf"), key)


class CategoryIndex:
    """Maps cell text to a category code; `texts` is the context that resolves synonyms."""

    def __init__(self, column: Column, texts: Sequence[str] = ()) -> None:
        self._context = [text.casefold() for text in texts]
        self._exact = {category: code for code, category in enumerate(column.categories)}
        keys = [normalize_category(category) for category in column.categories]
        label_keys = [
            normalize_category(column.get_value_label(category)) for category in column.categories
        ]
        self._by_label = self._index_with_synonyms(label_keys)
        # "yes" must not match a code of 1 whose label is "no".
        by_key = self._index_with_synonyms(keys) if keys == label_keys else {}
        self._normalized = self._by_label | by_key | _index_unique_keys(keys)
        if keys != label_keys and set(keys) <= {"0", "1"} and not find_synonym_map(label_keys):
            self._normalized = self._index_with_synonyms(keys) | self._normalized

    def _index_with_synonyms(self, keys: list[str]) -> dict[str, int]:
        synonyms = find_synonym_map(keys, self._context)
        codes = _index_unique_keys([synonyms.get(key, key) for key in keys])
        return codes | {
            word: codes[canonical] for word, canonical in synonyms.items() if canonical in codes
        }

    def find_code(self, text: str) -> int | None:
        return self._exact.get(
            normalize_spelling(text), self._normalized.get(normalize_category(text))
        )

    def find_code_by_label(self, label: str) -> int | None:
        key = normalize_category(label)
        return None if key.isdigit() else self._by_label.get(key)


def _index_unique_keys(keys: list[str]) -> dict[str, int]:
    counts = Counter(keys)
    return {key: code for code, key in enumerate(keys) if counts[key] == 1}
