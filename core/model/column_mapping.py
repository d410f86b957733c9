"""How a new table's columns, category values, units and outcome correspond to a model's."""

from collections.abc import Sequence
from copy import replace

from msgspec import UNSET, Struct, field

from ..data.column import Column
from ..data.encode import EncodedTable, encode_table
from ..data.table import Table
from ..errors import RiskSwarmError
from ..formatting import format_quoted_list, quote_text
from .record import ModelRecord
from .unit_conversion import MODEL_UNIT, Conversion, parse_conversion


class ColumnMapping(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The dicts are keyed by the name of a model's input. Without an entry, it is as trained."""

    # The table's column; "" if the table has none.
    columns: dict[str, str] = field(name="columns", default_factory=dict)
    # The table's value -> the model's category, or "" for unknown. {} confirms the same coding.
    values: dict[str, dict[str, str]] = field(name="values", default_factory=dict)
    # The table's unit, MODEL_UNIT, or a factor to the model's unit such as "x18" or "/10".
    units: dict[str, str] = field(name="units", default_factory=dict)
    outcome: str = field(name="outcome", default="")
    events: tuple[str, ...] = field(name="events", default=())

    def merge(self, other: ColumnMapping) -> ColumnMapping:
        """Entries of `other` take precedence."""
        keeps_outcome = other.outcome in ("", self.outcome)
        return ColumnMapping(
            self.columns | other.columns,
            self.values | other.values,
            self.units | other.units,
            other.outcome or self.outcome,
            other.events or (self.events if keeps_outcome else ()),
        )

    def encode_table(
        self,
        model: ModelRecord,
        table: Table,
        *,
        impossible_as_missing: bool = False,
        ignore_limits: bool = False,
    ) -> EncodedTable:
        """Return the values of `model.input_columns`, in the model's units and codes."""
        columns, conversions = list(model.input_columns), {}
        self._validate_names(columns)
        for index, (column, profile) in enumerate(zip(columns, model.input_profiles, strict=True)):
            if ignore_limits:
                columns[index] = replace(column, valid_min=None, valid_max=None)
            if column.name in self.units:
                conversions[index] = parse_conversion(column, profile, self.units[column.name])
                columns[index] = _convert_schema(columns[index], conversions[index])
        encoded = encode_table(table, columns, self.columns, impossible_as_missing, self.values)
        for index, conversion in conversions.items():
            encoded.values[:, index] = conversion.convert_values(encoded.values[:, index])
        return encoded

    def _validate_names(self, columns: Sequence[Column]) -> None:
        names = [column.name for column in columns]
        if unknown := sorted({*self.columns, *self.values, *self.units} - {*names}):
            raise RiskSwarmError(
                f"The model does not read {quote_text(unknown[0])}. It reads "
                f"{format_quoted_list(names, 40)}."
            )


DEFAULT_MAPPING = ColumnMapping()


def make_identity_mapping(model: ModelRecord) -> ColumnMapping:
    """Confirm every coding and unit, for rows of the table that `model` was trained on."""
    return ColumnMapping(
        values={c.name: {} for c in model.input_columns if c.kind == "category"},
        units={c.name: MODEL_UNIT for c in model.input_columns if c.kind == "number"},
    )


def _convert_schema(column: Column, conversion: Conversion) -> Column:
    """Express `column` in the table's unit."""
    if conversion.factor == 1:
        return replace(column, unit=conversion.unit)
    low, high = column.valid_min, column.valid_max
    return replace(
        column,
        unit=conversion.unit,
        observed_range=UNSET,
        valid_min=None if low is None else conversion.invert_value(low),
        valid_max=None if high is None else conversion.invert_value(high),
    )
