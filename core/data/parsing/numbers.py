"""Parse numbers under either decimal mark."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...arrays import Bools, Floats
from ..names import convert_to_half_width

PLAIN_NUMBER = r"^-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
DIGIT_SEPARATORS = r"'’ \x{a0}\x{2009}\x{202f}"
# Latin, Greek, Cyrillic and East Asian; RE2 compiles \pL too slowly for one patient's row.
LETTERS = r"a-zA-ZµÀ-ÖØ-ӿ\x{3040}-\x{d7af}"
FORMATTED_NUMBER = (
    r"^'?(?P<limit>[<>≤≥]?)=?\s*[$£€]?\s*(?P<sign>[-+−–]?)[$£€]?"
    rf"(?P<digits>[.,]?\d(?:[\d.,{DIGIT_SEPARATORS}]*\d)?\.?)(?P<power>(?:[eE][-+]?\d+)?)"
    r"[\s\x{a0}\x{202f}]*"
    rf"(?P<unit>(?:[%€]|[*!↑↓]{{1,2}}|[°{LETTERS}][{LETTERS}\d/²^.]{{0,11}})?)$"
)
# Rewritten before matching FORMATTED_NUMBER.
REWRITES = [
    (r"^(?:\((\d[\d.,]*)\)|(\d[\d.,]*)-)$", r"-\1\2"),  # (1.5) and 1.5- are negative.
    # One digit is a grade, as in 2+.
    (r"^(\d\d+) ?\+$", r">\1"),
    (r"(?i)^(\d\d+)(?: \S+)? \S+ (?:older|over|above|more|älter|mehr|plus|m[aá]s)$", r">\1"),
    (r"(?i)^(?:over|above|über|plus de|m[aá]s de) (\d\d+)$", r">\1"),
    # Laboratory flags: 1.6 (H), 1.6 mg/dL H, 1.6 H* and 1.6 +.
    (r"^(.*\d) ?[(\[]([a-zA-Z]+)[)\]]$", r"\1 \2"),
    (r"^(.*\d ?[a-zA-Zµμ]+/[a-zA-Z]+) [HL]{1,2}$", r"\1"),
    (r"^(\d[\d.,]+)(?: [-+]{1,2}| ?[HL]{1,2}[*!])$", r"\1*"),
]
# (pattern, unit, minor units per unit). Fewer than 15 weeks would match a Gleason score of 3+4.
COMPOUND_NOTATIONS = [
    (
        r"^(?P<major>1[5-9]|[2-4]\d) ?(?:w ?\+?|\+) ?(?P<minor>[0-6])(?:d|/7)?(?P<rest>)$",
        "weeks",
        7,
    ),
    (r"^(?P<major>\d{1,6}):(?P<minor>[0-5]\d)(?::(?P<rest>[0-5]\d))?$", "hours", 60),
]


@dataclass(frozen=True)
class ParsedNumbers:
    """Each text's value under both decimal marks; NaN if it does not parse with that mark."""

    with_point: Floats
    with_comma: Floats
    is_limit: Bools  # Written as "<0.01" or ">90".
    unit_ids: np.ndarray  # Index into `units`; 0 is no unit.
    units: tuple[str, ...]


def match_regex(texts: pa.Array, pattern: str) -> Bools:
    return pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)


def parse_numbers(texts: pa.Array, stored_as_numbers: bool) -> ParsedNumbers:
    """`stored_as_numbers`: the format has numeric types, so a single point is a decimal point."""
    is_full_width = pc.match_substring_regex(texts, "[！-～]")
    half_width = pa.array(
        map(convert_to_half_width, texts.filter(is_full_width).to_pylist()), texts.type
    )
    texts = pc.replace_with_mask(texts, is_full_width, half_width)
    with_point = np.full(len(texts), np.nan)
    is_plain = match_regex(texts, PLAIN_NUMBER)
    plain = texts.filter(is_plain)
    with_point[is_plain] = pc.cast(plain, pa.float64()).to_numpy()
    with_comma = np.full(len(texts), np.nan)
    has_point = pc.match_substring(plain, ".").to_numpy(zero_copy_only=False)
    with_comma[is_plain] = np.where(has_point, np.nan, with_point[is_plain])
    if not stored_as_numbers:
        grouped = np.flatnonzero(is_plain)[match_regex(plain, r"^-?[1-9]\d{0,2}\.\d{3}$")]
        with_comma[grouped] = np.round(with_point[grouped] * 1000)

    others = np.flatnonzero(~is_plain)
    signed = texts.take(others)
    for pattern, replacement in REWRITES:
        signed = pc.replace_substring_regex(signed, pattern, replacement)
    is_formatted = match_regex(signed, FORMATTED_NUMBER)
    formatted = others[is_formatted]
    fields = pc.extract_regex(signed.filter(is_formatted), FORMATTED_NUMBER)
    with_point[formatted] = _parse_fields(fields, decimal=".", thousands=",")
    with_comma[formatted] = _parse_fields(fields, decimal=",", thousands=".")
    for values in (with_point, with_comma):
        values[np.isinf(values)] = np.nan
    is_limit = np.zeros(len(texts), dtype=bool)
    is_limit[formatted] = match_regex(fields.field("limit"), ".")
    units = pa.concat_arrays([pa.array([""], texts.type), fields.field("unit")]).dictionary_encode()
    unit_ids = np.zeros(len(texts), dtype=np.int32)
    unit_ids[formatted] = units.indices.to_numpy()[1:]
    unit_names = units.dictionary.to_pylist()
    for pattern, unit, base in COMPOUND_NOTATIONS:
        is_compound = match_regex(signed, pattern)
        parts = pc.extract_regex(signed.filter(is_compound), pattern).flatten()
        major, minor, rest = (
            pc.cast(pc.utf8_lpad(part, 1, "0"), pa.float64()).to_numpy() for part in parts
        )
        indices = others[is_compound]
        with_point[indices] = with_comma[indices] = major + (minor + rest / 60) / base
        if unit not in unit_names:
            unit_names.append(unit)
        unit_ids[indices] = unit_names.index(unit)
    return ParsedNumbers(with_point, with_comma, is_limit, unit_ids, tuple(unit_names))


def _parse_fields(fields: pa.StructArray, decimal: str, thousands: str) -> Floats:
    group = f"[{thousands}{DIGIT_SEPARATORS}]"
    # The second grouping is India's 1,23,456.
    integer_part = rf"\d*|[1-9]\d{{0,2}}({group}\d{{3}})+|[1-9]\d?({group}\d\d)+{group}\d{{3}}"
    is_valid = match_regex(fields.field("digits"), rf"^({integer_part})([{decimal}]\d*)?$")
    valid = fields.filter(is_valid)
    digits = pc.replace_substring_regex(valid.field("digits"), group, "")
    normalized = pc.binary_join_element_wise(
        pc.replace_substring(digits, decimal, "."), valid.field("power"), pa.scalar("", digits.type)
    )
    values = np.full(len(fields), np.nan)
    sign = np.where(match_regex(valid.field("sign"), "[-−–]"), -1, 1)
    values[is_valid] = sign * pc.cast(normalized, pa.float64()).to_numpy()
    return values


def format_shortest_number(value: float) -> str:
    """Return the shortest representation: 1 rather than 1.0."""
    return repr(float(value) + 0.0).removesuffix(".0")
