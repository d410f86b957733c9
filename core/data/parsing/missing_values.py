"""Tokens that denote a missing value."""

from string import ascii_lowercase

SPREADSHEET_ERRORS = {"#n/a", "#na", "#nv", "#null!", "#div/0!", "#value!", "#ref!", "#num!"}
EXPORTED_TOKENS = {"nan", "nat", "null", "<na>", "\\n", "(blank)", "#name?"}
MANUAL_TOKENS = {"", "?", "??", ".", "..", "n/a", "n.a.", "n.a", "missing"}
# Replaces a workbook's formula that has no stored result.
UNCALCULATED_FORMULA = "#formula!"
# HL7 null flavours (REDCap), TCGA's placeholders and Stata's extended missing values.
REGISTRY_TOKENS = {
    *("nask", "asku", "navu"),
    *("[not available]", "[not applicable]", "[not evaluated]", "[unknown]", "[discrepancy]"),
    *(f".{letter}" for letter in ascii_lowercase),
}
# Missing in any column.
MISSING_TOKENS = (
    SPREADSHEET_ERRORS | EXPORTED_TOKENS | MANUAL_TOKENS | REGISTRY_TOKENS | {UNCALCULATED_FORMULA}
)

DASHES = {"-", "--", "---", "–", "—"}
NOT_MEASURED_TOKENS = {
    "not done",
    "not recorded",
    "not available",
    "not measured",
    "not applicable",
    "not asked",
    "no answer",
    "not assessed",
    "not reported",
    "not tested",
}
UNKNOWN_TOKENS = {
    *("na", "nd", "n/d", "n.d.", "ni", "nk", "unk", "*"),
    *("unknown", "not known", "don't know", "pending", "lost to follow-up", "lost to follow up"),
}
# Missing in a numeric column, but possibly valid in a categorical one.
AMBIGUOUS_TOKENS = DASHES | NOT_MEASURED_TOKENS | UNKNOWN_TOKENS
NUMERIC_MISSING_TOKENS = MISSING_TOKENS | AMBIGUOUS_TOKENS | {"none"}
