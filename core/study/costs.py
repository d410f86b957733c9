"""Parse entered or uploaded predictor costs into `ClinicalTest` groups."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import isfinite, isnan

from ..data.names import NameIndex, normalize_column_name, split_name_words
from ..data.options import Correction, ReadOptions
from ..data.reader import read_table
from ..data.table import Table
from ..errors import RiskSwarmError
from ..formatting import quote_text
from ..model.config import ClinicalTest
from ..model.record import ModelRecord
from ..training.subset_constraints import SubsetConstraints


@dataclass(frozen=True)
class CostRow:
    predictor: str
    cost: float | None
    test: str = ""  # Empty when the predictor has a separate test.


def group_into_tests(rows: Iterable[CostRow]) -> tuple[ClinicalTest, ...]:
    """A shared test's cost may appear on one of its rows or be repeated on several."""
    by_test: defaultdict[str, list[CostRow]] = defaultdict(list)
    seen: set[str] = set()
    for row in rows:
        if row.predictor in seen:
            raise RiskSwarmError(f"{quote_text(row.predictor)} is listed more than once.")
        seen.add(row.predictor)
        by_test[normalize_column_name(row.test) or row.predictor].append(row)
    tests = []
    for members in by_test.values():
        name = members[0].test.strip() or members[0].predictor
        costs = sorted({row.cost for row in members if row.cost is not None})
        if len(costs) > 1:
            raise RiskSwarmError(
                f"{quote_text(name)} has different costs ({costs[0]:g} and {costs[-1]:g}). Give "
                "the cost of the whole test, once or on each of its rows."
            )
        if costs and not (isfinite(costs[0]) and costs[0] >= 0):
            raise RiskSwarmError(f"The cost of {quote_text(name)} must be a number, zero or more.")
        if costs:
            tests.append(ClinicalTest(name, costs[0], tuple(row.predictor for row in members)))
        elif any(row.test.strip() for row in members):
            raise RiskSwarmError(f"The test {quote_text(name)} has no cost.")
    return tuple(tests)


def read_costs(source: bytes, name: str, patients: Table) -> tuple[ClinicalTest, ...]:
    """Parse a table with the columns predictor, cost and optionally test.

    A predictor is matched by its name or its label. Rows for other columns are unused,
    but may carry the cost of a shared test.
    """
    cost_column = _find_column(read_table(source, name).names, "cost", "price")
    numeric = Correction(kind="number", missing_codes=(), possible=(None, None))
    table = read_table(
        source, name, ReadOptions(corrections={cost_column: numeric} if cost_column else {})
    )
    # "Test cost" must not match "test".
    other_names = [name for name in table.names if name != cost_column]
    predictor, test = (
        _find_column(other_names, "predictor", "variable", "column"),
        _find_column(other_names, "test"),
    )
    if not (predictor and cost_column):
        raise RiskSwarmError(
            "A table of costs needs a column headed “predictor” and one headed “cost”. "
            "A third, “test”, can group predictors."
        )
    columns = patients.columns
    label_index = NameIndex(column.title for column in columns)
    rows = []
    for cells, cost in zip(
        table.raw_cells.to_dict("records"),
        table.values[:, table.get_column_index(cost_column)],
        strict=True,
    ):
        predictor_name = cells[predictor]
        column_index = patients.name_index.find_index(predictor_name)
        column_index = (
            label_index.find_index(predictor_name) if column_index is None else column_index
        )
        if column_index is None:
            raise RiskSwarmError(
                f"The costs name {quote_text(predictor_name)}, which is not in your table."
            )
        if isnan(cost) and cells[cost_column]:
            raise RiskSwarmError(
                f"The cost of {quote_text(predictor_name)}, {quote_text(cells[cost_column])}, is "
                "not a number."
            )
        rows.append(
            CostRow(
                columns[column_index].name,
                None if isnan(cost) else float(cost),
                cells.get(test, ""),
            )
        )
    return group_into_tests(rows)


def compute_total_cost(model: ModelRecord) -> float | None:
    """The cost of the tests that yield the model's predictors, or None if no costs were given."""
    if not model.config.clinical_tests:
        return None
    constraints = SubsetConstraints.from_config(model.config, [c.name for c in model.predictors])
    return float(f"{constraints.test_costs.sum():.12g}")


def _find_column(names: Sequence[str], *keywords: str) -> str:
    """The name that contains a keyword, as "Costs (£)" contains "cost"; otherwise ""."""
    for keyword in keywords:
        exact = [name for name in names if normalize_column_name(name) == keyword]
        partial = [
            name for name in names if {keyword, f"{keyword}s"} & set(split_name_words(name).split())
        ]
        if exact or partial:
            return (exact or partial)[0]
    return ""
