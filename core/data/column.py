"""Column and outcome schemas. Both are stored in a model."""

from typing import Literal

from msgspec import UNSET, Struct, UnsetType, field

type ColumnKind = Literal["number", "category", "date", "text"]
type DateOrder = Literal["", "day-first", "month-first"]
EITHER_MARK = ".,"  # As `decimal`: both are decimal marks.


class Component(Struct, frozen=True):
    """One of the values in the cells of another column."""

    source: str = field(name="source")
    kind: Literal["systolic", "diastolic", "option"] = field(name="kind")
    option: str = field(name="option", default="")  # The multi-select option to test for.


class Column(Struct, frozen=True):
    name: str = field(name="name")
    kind: ColumnKind = field(name="kind")
    label: str = field(name="label", default="")
    unit: str = field(name="unit", default="")
    # A category's code is its index here.
    categories: tuple[str, ...] = field(name="categories", default=())
    # Category -> display label.
    value_labels: dict[str, str] = field(name="meanings", default_factory=dict)
    missing_codes: tuple[str, ...] = field(name="missing_codes", default=())
    valid_min: float | None = field(name="lowest_possible", default=None)
    valid_max: float | None = field(name="highest_possible", default=None)
    # The training file's marks, which disambiguate "1,234" in new data.
    decimal: str = field(name="decimal", default="")
    thousands: str = field(name="thousands", default="")
    # On a numeric column, dates are converted to years.
    date_order: DateOrder = field(name="date_order", default="")
    # (field_count, column_index) pairs for files without a header row.
    headerless_indices: tuple[tuple[int, int], ...] = field(name="places", default=())
    # Suffixes that are laboratory flags, in addition to the usual ones.
    flags: tuple[str, ...] | UnsetType = field(name="flags", default=UNSET)
    # Whether an age of about 300 means "over 89".
    has_shifted_ages: bool | UnsetType = field(name="has_shifted_ages", default=UNSET)
    missing_range: tuple[float, float] | UnsetType = field(name="missing_range", default=UNSET)
    component: Component | UnsetType = field(name="component", default=UNSET)
    # Set if the column is calculated from others.
    expression: str | UnsetType = field(name="expression", default=UNSET)
    # The training values' extremes. Not stored: `ModelRecord.input_columns` adds them.
    observed_range: tuple[float, float] | UnsetType = UNSET

    @property
    def title(self) -> str:
        return self.label or self.name

    @property
    def title_with_unit(self) -> str:
        return f"{self.title} ({self.unit})" if self.unit else self.title

    def get_value_label(self, category: str) -> str:
        return self.value_labels.get(category, category)


class Outcome(Struct, frozen=True):
    column: Column = field(name="column")
    events: tuple[str, ...] = field(name="events")
    non_events: tuple[str, ...] = field(name="non_events")
    label: str = field(name="label")  # Completes "risk of ...".
