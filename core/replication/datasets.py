"""Load the papers' six datasets: three bundled, and three UCI files supplied by the user."""

from collections.abc import Sequence
from pathlib import Path

from ..data.codebooks.diabetes import DIABETES
from ..data.codebooks.kidney import KIDNEY
from ..data.codebooks.liver import LIVER
from ..data.cohort import Cohort, build_cohort
from ..data.cohort_spec import CohortSpec
from ..data.examples import EXAMPLES, load_example
from ..data.reader import read_table
from ..errors import RiskSwarmError

DATASET_LABELS = {
    "cleveland": "Cleveland heart disease",
    "kidney": "Kidney disease",
    "diabetes": "Pima diabetes",
    "hepatitis": "Hepatitis",
    "wisconsin": "Wisconsin breast cancer",
    "liver": "Indian liver disease",
}
_FILES = {
    "kidney": (KIDNEY, "chronic_kidney_disease_full.arff", "chronic_kidney_disease.arff"),
    "diabetes": (DIABETES, "pima-indians-diabetes.data", "pima-indians-diabetes.csv"),
    "liver": (LIVER, "ilpd.csv", "Indian Liver Patient Dataset (ILPD).csv"),
}


def get_file_name(key: str) -> str:
    return _FILES[key][1]


def load_datasets(keys: Sequence[str], directory: Path | None) -> dict[str, Cohort]:
    """Load the `keys` that are bundled, or found in `directory` or its `uci` subdirectory."""
    paths = _find_files(directory) if directory else {}
    cohorts = {}
    for key in keys:
        if key in EXAMPLES:
            cohorts[key] = build_cohort(*load_example(key))
        elif key in paths:
            cohorts[key] = _read_cohort(key, paths[key])
    return cohorts


def _find_files(directory: Path) -> dict[str, Path]:
    if not directory.is_dir():
        raise RiskSwarmError(f"There is no folder '{directory}'.")
    paths: dict[str, Path] = {}
    for key, (_, *names) in _FILES.items():
        for path in (parent / name for parent in (directory, directory / "uci") for name in names):
            if path.is_file():
                paths.setdefault(key, path)
    if not paths:
        expected = ", ".join(map(get_file_name, _FILES))
        raise RiskSwarmError(f"The folder '{directory}' holds none of UCI's files: {expected}.")
    return paths


def _read_cohort(key: str, path: Path) -> Cohort:
    table, expected = read_table(path), _FILES[key][0]
    codebook = table.codebook
    if not (codebook and codebook.title == expected.title and codebook.outcome):
        raise RiskSwarmError(f"'{path.name}' does not hold the table '{expected.title}'.")
    return build_cohort(table, CohortSpec(codebook.outcome, codebook.events))
