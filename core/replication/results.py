"""Replication result types, and the stored results that ship with the app."""

from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct, field

from ..evidence.results import Estimate

RESULTS_PATH = Path(__file__).with_name("results.json")


class Performance(Struct, frozen=True):
    """From nested validation. Accuracy uses a threshold of 0.5, as in the papers."""

    accuracy: Estimate = field(name="accuracy")
    auc: Estimate = field(name="auc")


class TrialResult(Struct, frozen=True):
    recipe: str = field(name="recipe")
    dataset: str = field(name="dataset")
    variant: str = field(name="variant")
    # The published accuracy in per cent, in words where the paper gives a range.
    claim: str = field(name="claim")
    protocol: str = field(name="protocol")
    protocol_is_held_out: bool = field(name="protocol_is_held_out")
    # One for each run of the protocol.
    protocol_accuracies: list[float] = field(name="protocol_accuracies")
    nested: Performance = field(name="nested")


class DatasetResult(Struct, frozen=True):
    label: str = field(name="label")
    row_count: int = field(name="rows")
    event_count: int = field(name="events")
    baseline: Performance = field(name="baseline")


class Demonstration(Struct, frozen=True):
    """One classifier's accuracy under a biased and an unbiased evaluation method."""

    title: str = field(name="title")
    explanation: str = field(name="explanation")
    biased_method: str = field(name="flattering_way")
    biased_accuracy: float = field(name="flattering")
    unbiased_method: str = field(name="sound_way")
    unbiased_accuracy: float = field(name="sound")


class Replication(Struct, frozen=True):
    command: str = field(name="command")
    version: str = field(name="version")
    selection_budget: int = field(name="selection_budget")
    tuning_budgets: dict[str, int] = field(name="tuning_budgets")  # By recipe.
    datasets: dict[str, DatasetResult] = field(name="datasets")
    missing_files: list[str] = field(name="absent")  # The files that were not supplied.
    results: list[TrialResult] = field(name="results")
    demonstrations: list[Demonstration] = field(name="demonstrations")
    baseline_name: str = field(name="baseline_name", default="Baseline")


def save_replication(replication: Replication, path: Path) -> None:
    path.write_bytes(msgspec.json.format(msgspec.json.encode(replication), indent=1) + b"\n")


@cache
def load_replication() -> Replication:
    return msgspec.json.decode(RESULTS_PATH.read_bytes(), type=Replication)


def get_default_results(replication: Replication) -> list[TrialResult]:
    """The first result of each recipe: its default variant, on Cleveland."""
    by_recipe: dict[str, TrialResult] = {}
    for result in replication.results:
        by_recipe.setdefault(result.recipe, result)
    return list(by_recipe.values())
