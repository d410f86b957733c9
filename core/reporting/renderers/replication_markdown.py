"""Replication results as text and Markdown tables, for the CLI, the manual and the app."""

from collections.abc import Sequence
from statistics import fmean
from textwrap import fill

from ...evidence.results import describe_baseline
from ...replication.papers import PAPERS
from ...replication.results import (
    DatasetResult,
    Performance,
    Replication,
    TrialResult,
    get_default_results,
)
from ..number_formatting import format_estimate_with_interval, format_three_decimals

type TextTable = list[dict[str, str]]

IN_SAMPLE_MARK = "†"
_TABLE_LEGEND = (
    "Percentages are accuracies, with the cut at a risk of one half. **Published** is the figure "
    "in the paper's text. **Paper's protocol** is our version, measured as the paper describes: a "
    "mean, with the range where there were several runs. **On unseen patients** is the figure to "
    "rely on, with its 95% interval: every step was repeated inside each of five folds (nested "
    "validation). **Logistic regression** is {baseline}, on all predictors and the same folds. "
    "Four papers use the Cleveland table; the HGSAPSO paper does not name its heart table."
)
IN_SAMPLE_NOTE = (
    f"{IN_SAMPLE_MARK} The scored patients also helped to tune or train the model, so this figure "
    "demonstrates the protocol and is not a measure of performance."
)
DISCREPANCY_NOTE = (
    "A gap between a published figure and ours does not show an error in the paper. We rebuilt "
    "each system from its text, which leaves many choices open, and tuned nothing towards its "
    "figure."
)
DEMONSTRATION_NOTE = (
    "These are demonstrations from our own runs on the Cleveland table, not the performance of any "
    "model. They show how a high figure can arise, and say nothing about what any author did."
)
_DATASET_WARNINGS = {
    "kidney": " This table is unusually easy: its predictors include the tests that define the "
    "disease, and which tests are missing also tracks the outcome. Expect less in a clinic."
}
STORE_ARGUMENTS = "--store core/replication/results.json > docs/replication.md"


def make_table_legend(replication: Replication) -> str:
    return _TABLE_LEGEND.format(baseline=describe_baseline(replication.baseline_name))


def format_points(proportion: float) -> str:
    return f"{100 * proportion:.1f}"


def group_by_dataset(replication: Replication, recipe: str) -> dict[str, list[TrialResult]]:
    grouped: dict[str, list[TrialResult]] = {}
    for result in replication.results:
        if result.recipe == recipe:
            grouped.setdefault(result.dataset, []).append(result)
    return grouped


def make_summary_table(replication: Replication) -> TextTable:
    results = get_default_results(replication)
    names = [PAPERS[result.recipe].short_name for result in results]
    return _make_results_table(replication.datasets["cleveland"], "System", names, results)


def make_variants_table(dataset: DatasetResult, results: Sequence[TrialResult]) -> TextTable:
    return _make_results_table(dataset, "Variant", [result.variant for result in results], results)


def describe_dataset(replication: Replication, key: str) -> str:
    dataset = replication.datasets[key]
    majority_count = max(dataset.event_count, dataset.row_count - dataset.event_count)
    majority_rate = majority_count / dataset.row_count
    return (
        f"{dataset.label}: {dataset.row_count} rows, {dataset.event_count} with the event. Always "
        f"guessing the commoner outcome is right for {format_points(majority_rate)}%."
    ) + _DATASET_WARNINGS.get(key, "")


def describe_budgets(replication: Replication) -> str:
    tuning = [
        f"{budget:,} candidates for {PAPERS[recipe].short_name}"
        + (" (its paper uses 1,000)" if recipe == "hgsapso" else "")
        for recipe, budget in replication.tuning_budgets.items()
    ]
    selection = f"A search for predictors tries {replication.selection_budget:,} candidates."
    return f"{selection} Tuning tries {' and '.join(tuning)}." if tuning else selection


def render_markdown(replication: Replication) -> str:
    missing_files = replication.missing_files
    paragraphs = [
        "# Replication",
        f"RiskSwarm {replication.version} wrote this page with `{replication.command}`. "
        + describe_budgets(replication),
        "`DIR` is a folder that holds UCI's kidney, liver and Pima diabetes files, which are not "
        f"shipped. To refresh this page and the app's copy, add `{STORE_ARGUMENTS}` in a clone.",
        *(f"One table was left out: `{name}` was not supplied." for name in missing_files),
        "## On the Cleveland heart table",
        _render_table(make_summary_table(replication)),
        IN_SAMPLE_NOTE,
        make_table_legend(replication),
        DISCREPANCY_NOTE,
    ]
    for recipe in (result.recipe for result in get_default_results(replication)):
        paper = PAPERS[recipe]
        paragraphs += [
            f"## {paper.short_name} (`{recipe}`)",
            f"{paper.authors}, doi:{paper.doi}. {paper.explanation}",
            paper.protocol,
        ]
        for key, results in group_by_dataset(replication, recipe).items():
            table = make_variants_table(replication.datasets[key], results)
            paragraphs += [describe_dataset(replication, key), _render_table(table)]
        bullets = (_wrap_text(f"- {item}", indent="  ") for item in paper.deviations)
        paragraphs += ["Where we depart from the paper:", "\n".join(bullets)]
    if replication.demonstrations:
        paragraphs += ["## Demonstrations of inflated accuracy", DEMONSTRATION_NOTE]
    for item in replication.demonstrations:
        rows = [
            {"Demonstration": method, "Accuracy, %": format_points(accuracy)}
            for method, accuracy in (
                (item.biased_method, item.biased_accuracy),
                (item.unbiased_method, item.unbiased_accuracy),
            )
        ]
        paragraphs += [f"### {item.title}", item.explanation, _render_table(rows)]
    return "\n\n".join(text if "\n" in text else _wrap_text(text) for text in paragraphs) + "\n"


def _make_results_table(
    dataset: DatasetResult, name_heading: str, names: Sequence[str], results: Sequence[TrialResult]
) -> TextTable:
    def make_row(name: str, published: str, protocol: str, nested: Performance) -> dict[str, str]:
        accuracy, auc = nested.accuracy, nested.auc
        return {
            name_heading: name,
            "Published, %": published or "–",
            "Ours, paper's protocol, %": protocol or "–",
            "Ours, on unseen patients, %": format_estimate_with_interval(accuracy, format_points),
            "AUC on unseen patients": format_estimate_with_interval(auc, format_three_decimals),
        }

    rows = [
        make_row(name, result.claim, _format_protocol(result), result.nested)
        for name, result in zip(names, results, strict=True)
    ]
    return [*rows, make_row("Logistic regression", "", "", dataset.baseline)]


def _format_protocol(result: TrialResult) -> str:
    runs = result.protocol_accuracies
    spread = f"; {format_points(min(runs))} to {format_points(max(runs))}" if len(runs) > 1 else ""
    mark = "" if result.protocol_is_held_out else IN_SAMPLE_MARK
    return f"{format_points(fmean(runs))}{mark} ({result.protocol}{spread})"


def _render_table(table: TextTable) -> str:
    """Columns are padded to align in a terminal."""
    header, rows = list(table[0]), [list(row.values()) for row in table]
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [header, ["-" * width for width in widths], *rows]
    return "\n".join(
        f"| {' | '.join(map(str.ljust, line, widths, strict=True))} |" for line in lines
    )


def _wrap_text(text: str, indent: str = "") -> str:
    return fill(text, 100, subsequent_indent=indent, break_on_hyphens=False, break_long_words=False)
