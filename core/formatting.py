"""Formats names, lists and counts for messages."""

import itertools
from collections.abc import Container, Iterable
from typing import SupportsInt

MAX_QUOTE_LENGTH = 40


def quote_text(text: object) -> str:
    """Quote a name or value from the user's file, on one line and truncated."""
    return f"“{truncate_text(' '.join(str(text).split()), MAX_QUOTE_LENGTH)}”"


def truncate_text(text: str, max_length: int) -> str:
    return text if len(text) <= max_length else f"{text[: max_length - 1]}…"


def make_unique_name(name: str, existing_names: Container[str]) -> str:
    """Return `name`, or the first of "name (2)", "name (3)", ... not in `existing_names`."""
    candidates = (f"{name} ({number})" if number > 1 else name for number in itertools.count(1))
    return next(candidate for candidate in candidates if candidate not in existing_names)


def format_list(items: Iterable[object], max_items: int = 5, separator: str = ", ") -> str:
    texts = [str(item) for item in items]
    if len(texts) > max_items:
        return f"{separator.join(texts[:max_items])} and {len(texts) - max_items:,} more"
    return " and ".join(filter(None, [separator.join(texts[:-1]), *texts[-1:]]))


def format_quoted_list(texts: Iterable[object], max_items: int = 5) -> str:
    return format_list(map(quote_text, texts), max_items)


def format_count(count: SupportsInt, noun: str) -> str:
    return f"{int(count):,} {noun}{'' if int(count) == 1 else 's'}"


def format_line_numbers(lines: Iterable[object]) -> str:
    numbers = list(lines)
    return f"line{'' if len(numbers) == 1 else 's'} {format_list(numbers)}"
