"""Record a search's convergence and its population, and emit throttled `SearchStep` events."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from copy import replace
from typing import Literal

import numpy as np
from msgspec import UNSET
from numpy.typing import NDArray

from ..arrays import Floats
from ..execution.events import EventCallback, SearchStep
from ..model.development_history import (
    MAX_MEMBERS,
    BestCandidate,
    ConvergenceTrace,
    MemberUpdate,
    SwarmFrame,
    SwarmHistory,
)
from ..optimizers.base import Optimizer, Search
from ..optimizers.driver import FAILED_COST

MAX_EVENTS = 25
# Batches are skipped to record about this many moves, so a larger budget takes no more space.
MAX_MOVES = 1000
COST_DECIMALS = 5


class SearchMonitor:
    """Pass `record_population` to `minimise` as `on_population`."""

    def __init__(
        self,
        emit: EventCallback,
        fold: int,
        stage: Literal["select", "tune"],
        optimizer: Optimizer,
        dimensions: Sequence[int | str],
        encode_positions: Callable[[Floats], NDArray[np.uint8]],
        decode_params: Callable[[Floats], dict[str, float]] = lambda position: {},
    ):
        self._emit, self._fold, self._stage = emit, fold, stage
        self._encode_positions, self._decode_params = encode_positions, decode_params
        self._empty_history = SwarmHistory(list(dimensions), optimizer.list_groups(), [])
        self._steps: list[SearchStep] = []
        self._pending_frames: list[SwarmFrame] = []
        self._previous_positions: list[bytes] = []
        self._previous_best_cost: float | None = None
        self._next_frame_count = self._next_step_count = 0.0

    @property
    def convergence(self) -> ConvergenceTrace:
        [trace] = collect_traces(self._steps)
        return trace

    def record_population(self, search: Search) -> None:
        if search.evaluations >= min(self._next_frame_count, search.budget):
            self._record_frame(search)
        if search.evaluations >= min(self._next_step_count, search.budget):
            self._emit_step(search)

    def _record_frame(self, search: Search) -> None:
        members = [search.members[index] for index in sorted(search.members)[:MAX_MEMBERS]]
        *encoded, encoded_best = self._encode_positions(
            np.array([*(position for position, _ in members), search.best])
        )
        # An unchanged position identifies a member that was reordered or copied.
        keys = [position.tobytes() for position, _ in members]
        sources = {key: index for index, key in enumerate(self._previous_positions)}
        updates: list[MemberUpdate] = [
            (index, sources.get(key), round(cost, COST_DECIMALS), encoded[index].tobytes().hex())
            for index, (key, (_, cost)) in enumerate(zip(keys, members, strict=True))
            if self._previous_positions[index : index + 1] != [key]
        ]
        best, best_cost = None, _get_best_cost(search)
        if best_cost != self._previous_best_cost:
            best = BestCandidate(
                round(best_cost, COST_DECIMALS),
                encoded_best.tobytes().hex(),
                self._decode_params(search.best),
            )
        self._previous_positions, self._previous_best_cost = keys, best_cost
        self._pending_frames.append(SwarmFrame(search.evaluations, updates, best))
        move_count = max(1, sum(source is None for _, source, _, _ in updates))
        interval = move_count * search.budget / MAX_MOVES if search.budget > MAX_MOVES else 0
        self._next_frame_count = search.evaluations + interval

    def _emit_step(self, search: Search) -> None:
        swarm = replace(self._empty_history, frames=self._pending_frames)
        step = SearchStep(
            self._fold,
            self._stage,
            search.evaluations,
            search.budget,
            _get_best_cost(search),
            swarm,
        )
        self._steps.append(step)
        self._pending_frames = []
        self._next_step_count = search.evaluations + search.budget / MAX_EVENTS
        self._emit(step)


def collect_traces(steps: Iterable[SearchStep]) -> list[ConvergenceTrace]:
    """Join `steps` into one trace per fold and stage, in the order in which they started."""
    by_search: defaultdict[tuple[int, str], list[SearchStep]] = defaultdict(list)
    for step in steps:
        by_search[step.fold, step.stage].append(step)
    return [
        ConvergenceTrace(
            fold,
            stage,
            [step.evaluation_count for step in search_steps],
            [step.best_cost for step in search_steps],
            _join_histories(parts) if parts else UNSET,
        )
        for (fold, stage), search_steps in by_search.items()
        for parts in [[step.swarm for step in search_steps if step.swarm]]
    ]


def _join_histories(parts: Sequence[SwarmHistory]) -> SwarmHistory:
    return replace(parts[0], frames=[frame for part in parts for frame in part.frames])


def _get_best_cost(search: Search) -> float:
    return search.best_cost if np.isfinite(search.best_cost) else FAILED_COST
