"""Bundled public datasets. CREDITS.md names their creators."""

from copy import replace
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from ...errors import RiskSwarmError
from ...formatting import format_list, quote_text
from ..cohort_spec import CohortSpec
from ..reader import read_table
from ..table import Table

HEART_CREDIT = "Janosi, Steinbrunn, Pfisterer and Detrano; UCI, CC BY 4.0; doi:10.24432/C52P4X"


@dataclass(frozen=True)
class Example:
    title: str
    summary: str
    credit: str = HEART_CREDIT


EXAMPLES = {
    "cleveland": Example(
        "Heart disease, Cleveland", "Patients referred for coronary angiography in Cleveland."
    ),
    "hungary": Example(
        "Heart disease, Hungary", "The same tests in Budapest, where few had fluoroscopy or a scan."
    ),
    "long-beach": Example(
        "Heart disease, Long Beach", "The same tests at a veterans' hospital, with many gaps."
    ),
    "switzerland": Example(
        "Heart disease, Switzerland", "The same tests in Zurich and Basel; nearly all had disease."
    ),
    "hepatitis": Example(
        "Hepatitis survival",
        "Signs and blood tests of patients with hepatitis, and whether they died.",
        "G. Gong (donor); UCI, CC BY 4.0; doi:10.24432/C5Q59J",
    ),
    "wisconsin": Example(
        "Breast cancer, Wisconsin",
        "Cytology grades of fine-needle aspirates, and whether the lump was malignant.",
        "W. Wolberg; UCI, CC BY 4.0; doi:10.24432/C5HP4Z",
    ),
}


def read_example_bytes(key: str) -> bytes:
    if key not in EXAMPLES:
        raise RiskSwarmError(
            f"There is no example {quote_text(key)}. Choose {format_list(EXAMPLES, 10)}."
        )
    return files(__name__).joinpath(f"{key}.csv").read_bytes()


@cache
def load_example(key: str) -> tuple[Table, CohortSpec]:
    table = read_table(read_example_bytes(key))
    codebook = table.codebook
    assert codebook is not None
    categories = table.get_column(codebook.outcome).categories
    events = tuple(event for event in codebook.events if event in categories)
    return replace(table, name=EXAMPLES[key].title), CohortSpec(codebook.outcome, events)
