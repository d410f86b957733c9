"""Runs tasks inline, on a process pool or on a Dask cluster, and relays their events."""

lazy from .events import FINAL_FOLD, Event, FoldValidated, NetworkEpoch, RunStarted, SearchStep
lazy from .memory import release_memory, use_system_allocator

__all__ = [
    "FINAL_FOLD",
    "Event",
    "FoldValidated",
    "NetworkEpoch",
    "RunStarted",
    "SearchStep",
    "release_memory",
    "use_system_allocator",
]
