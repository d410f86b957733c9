"""A user-facing diagnostic from the parser or the audit."""

from msgspec import Struct, field

# Parser findings that leave their column out until the user answers or overrides them.
EXCLUDING_KINDS = ("ambiguous", "mixed_units", "split_column")


class Finding(Struct, frozen=True):
    kind: str = field(name="kind")
    columns: tuple[str, ...] = field(name="columns")
    message: str = field(name="message")  # The observation and the action taken.
    undo: str = field(name="undo", default="")  # How to override the action.
