"""Normalize, deduplicate, look up and tokenize column names."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

# Not Unicode's NFKC, which would also turn 10³ into 103.
_HALF_WIDTH_TABLE = {code: code - 0xFEE0 for code in range(ord("！"), ord("～") + 1)}


def convert_to_half_width(text: str) -> str:
    """Convert East Asian full-width letters and digits to ASCII."""
    return text.translate(_HALF_WIDTH_TABLE)


def normalize_text(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.split()))


def deduplicate_names(raw_names: Sequence[str]) -> list[str]:
    """A blank name becomes column_3, and a second "age" becomes age_2."""
    normalized = [normalize_text(name) for name in raw_names]
    reserved, used, names = set(normalized), set(), []
    counts: dict[str, int] = defaultdict(lambda: 1)
    for position, name in enumerate(normalized, start=1):
        stem = candidate = name or f"column_{position}"
        while candidate in used or (candidate != name and candidate in reserved):
            counts[stem] += 1
            candidate = f"{stem}_{counts[stem]}"
        used.add(candidate)
        names.append(candidate)
    return names


def normalize_column_name(name: str) -> str:
    """Ignores case and spacing, but no other symbol: "Neut %" is not "Neut #"."""
    return re.sub(
        r"^'(?=[-+=@])|[\s_.]+|-(?=\w)", "", convert_to_half_width(normalize_text(name)).casefold()
    )


class NameIndex:
    def __init__(self, names: Iterable[str]) -> None:
        self._exact = {name: index for index, name in enumerate(names)}
        self._normalized: dict[str, list[int]] = defaultdict(list)
        for name, index in self._exact.items():
            self._normalized[normalize_column_name(name)].append(index)

    def find_index(self, name: str) -> int | None:
        if name in self._exact:
            return self._exact[name]
        matches = self._normalized.get(normalize_column_name(name), [])
        return matches[0] if len(matches) == 1 else None


def split_name_words(name: str) -> str:
    """ "AgeAtDeath (y)" becomes "age at death y"."""
    ascii_name = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", ascii_name)).lower()
