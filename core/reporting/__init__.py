"""Report blocks, Plotly figures and output renderers, as pure functions."""

lazy from .conclusions import describe_cost
lazy from .escaping import escape_markdown
lazy from .figures.cohort import plot_distribution, plot_missing_values
lazy from .number_formatting import format_cost, format_precise_percent

__all__ = [
    "describe_cost",
    "escape_markdown",
    "format_cost",
    "format_precise_percent",
    "plot_distribution",
    "plot_missing_values",
]
