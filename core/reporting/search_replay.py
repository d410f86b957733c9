"""Prepare a recorded search for the swarm chart, which the browser plays."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..model.development_history import BestCandidate, ConvergenceTrace
from .figures.search import format_fold_name
from .number_formatting import format_params

MAX_ROWS = 18


def make_replay(
    trace: ConvergenceTrace, titles: Sequence[str], cost_range: tuple[float, float]
) -> dict[str, Any]:
    """JSON values for `swarm.js`. `titles` has one entry per candidate predictor."""
    swarm = trace.swarm
    assert swarm
    labels = [
        titles[dimension] if isinstance(dimension, int) else dimension.replace("_", " ")
        for dimension in swarm.dimensions
    ]
    order = list(range(len(labels)))
    if trace.stage == "select":
        # The latest best subset comes first, so that convergence forms one solid block.
        latest_best = next(frame.best for frame in reversed(swarm.frames) if frame.best)
        selected = set(_decode_subset(latest_best))
        order.sort(key=lambda index: index not in selected)

    def describe_best(best: BestCandidate) -> dict[str, Any]:
        if trace.stage == "select":
            names = [labels[index] for index in _decode_subset(best)]
        else:
            names = [format_params({str(n): best.params[str(n)]}) for n in swarm.dimensions]
        return {"cost": best.cost, "position": best.position, "names": names}

    return {
        "fold": trace.fold,
        "label": format_fold_name(trace.fold),
        "rows": [(index, labels[index]) for index in order[:MAX_ROWS]],
        "hiddenRowCount": max(0, len(order) - MAX_ROWS),
        "groups": swarm.groups,
        "costRange": cost_range,
        "frames": [
            (frame.evaluation_count, frame.updates, frame.best and describe_best(frame.best))
            for frame in swarm.frames
        ],
    }


def _decode_subset(best: BestCandidate) -> list[int]:
    bits = np.unpackbits(np.frombuffer(bytes.fromhex(best.position), np.uint8))
    return np.flatnonzero(bits).tolist()
