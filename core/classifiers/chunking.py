"""Chunked iteration, so that no temporary array is quadratic in the row or column count."""

from collections.abc import Iterator

# About 8 MB of doubles: large enough to amortise Python overhead, small enough for the cache.
CHUNK_ELEMENTS = 1_000_000


def generate_chunk_slices(item_count: int, item_size: int) -> Iterator[slice]:
    """Slices of range(item_count), each of about CHUNK_ELEMENTS elements or a single item."""
    size = max(1, CHUNK_ELEMENTS // max(1, item_size))
    return (slice(start, start + size) for start in range(0, item_count, size))
