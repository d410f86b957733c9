"""Decision trees as flat arrays, so that saved models need no scikit-learn.

All the trees share one numbering of nodes. From a node, a row goes to `child[node]` when its value
of `column[node]` is at most `threshold[node]`, and otherwise to the node after that child. A leaf
is its own child, with the largest float32 as its threshold.
"""

from collections.abc import Callable, Sequence
from threading import Lock
from time import monotonic
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
lazy import numba

from ...arrays import Floats, Ints
from ...errors import RiskSwarmError
from ..base import ModelArrays, get_validated_array
from ..chunking import generate_chunk_slices

type _Array = NDArray[Any]

_KEYS = ("tree_roots", "tree_child", "tree_column", "tree_threshold", "tree_value")
_LEAF_THRESHOLD = np.finfo(np.float32).max
_JIT_THRESHOLD = 4_000_000  # Traversals that take NumPy about as long as Numba's start-up.
_IDLE_SECONDS = 0.2


class Tree(Protocol):
    """The part of scikit-learn's `tree_` that is read. A leaf's left child is -1."""

    @property
    def children_left(self) -> Ints: ...
    @property
    def children_right(self) -> Ints: ...
    @property
    def feature(self) -> Ints: ...
    @property
    def threshold(self) -> Floats: ...


def flatten_trees(trees: Sequence[Tree], values: Sequence[Floats]) -> ModelArrays:
    """`values` has one array for each tree, with each node's leaf value."""
    starts = np.cumsum([0] + [len(tree.feature) for tree in trees[:-1]])
    offsets = np.repeat(starts, [len(tree.feature) for tree in trees])
    left = np.concatenate([tree.children_left for tree in trees])
    right = np.concatenate([tree.children_right for tree in trees])
    is_split = left >= 0
    siblings = np.column_stack([left + offsets, right + offsets])[is_split]
    # Each root is followed by its tree's pairs of siblings, in the order of their parents.
    order = np.insert(siblings.ravel(), 2 * (np.cumsum(is_split) - is_split)[starts], starts)
    renumbered = np.zeros(len(left), dtype=np.int32)
    renumbered[order] = np.arange(len(order))
    child = renumbered[np.where(is_split, left + offsets, np.arange(len(left)))]
    column = np.concatenate([tree.feature for tree in trees]) * is_split
    exact = np.concatenate([tree.threshold for tree in trees])
    # scikit-learn compares single-precision inputs, so rounding down changes no decision.
    threshold = exact.astype(np.float32)
    threshold = np.where(threshold > exact, np.nextafter(threshold, -np.inf), threshold)
    arrays = (
        renumbered[starts],
        child[order],
        column[order].astype(np.int32),
        np.where(is_split, threshold, _LEAF_THRESHOLD)[order],
        np.where(is_split, 0.0, np.concatenate(values))[order],
    )
    return dict(zip(_KEYS, arrays, strict=True))


def check_trees(state: ModelArrays, column_count: int) -> None:
    """Raise RiskSwarmError unless every traversal stays in bounds and ends at a leaf."""
    roots = get_validated_array(state, "tree_roots", [None])
    child = get_validated_array(state, "tree_child", [None])
    column, threshold, value = (get_validated_array(state, key, [len(child)]) for key in _KEYS[2:])
    nodes = np.arange(len(child))
    is_forward = (child > nodes) & (child < len(child) - 1)
    is_leaf = (child == nodes) & (threshold == _LEAF_THRESHOLD)
    if not (
        roots.dtype == child.dtype == column.dtype == np.int32
        and threshold.dtype == np.float32
        and value.dtype == np.float64
        and len(roots) > 0
        and ((roots >= 0) & (roots < len(child))).all()
        and ((column >= 0) & (column < column_count)).all()
        and (is_forward | is_leaf).all()
    ):
        raise RiskSwarmError("The model file is damaged: its trees do not fit together.")


def sum_trees(state: ModelArrays, x: Floats) -> Floats:
    """For each row, the sum over the trees of the value at the leaf that it reaches."""
    roots, child, column, threshold, value = (state[key] for key in _KEYS)
    if x.shape[1] <= column.max():  # The compiled traversal checks no bounds.
        raise ValueError("The trees were grown on more columns than were given.")
    x32 = np.ascontiguousarray(x.clip(-_LEAF_THRESHOLD, _LEAF_THRESHOLD), dtype=np.float32)
    return _PREDICTOR.predict(x32, roots, child, column, threshold, value)


def _traverse_vectorised(
    x: _Array, roots: _Array, child: _Array, column: _Array, threshold: _Array, value: _Array
) -> Floats:
    total = np.zeros(len(x))
    for chunk in generate_chunk_slices(len(x), 32 * len(roots)):
        rows = x[chunk]
        row_starts = np.arange(len(rows)) * x.shape[1]
        nodes = roots[:, None].repeat(len(rows), axis=1)
        while True:
            indices = nodes.astype(np.intp)
            goes_right = rows.take(row_starts + column.take(indices)) > threshold.take(indices)
            nodes, previous = child.take(indices) + goes_right, nodes
            if (nodes == previous).all():
                break
        # Added tree by tree, so the sum is bitwise equal to the compiled traversal's.
        total[chunk] = value.take(nodes).cumsum(axis=0)[-1]
    return total


def _traverse_scalar(
    x: _Array, roots: _Array, child: _Array, column: _Array, threshold: _Array, value: _Array
) -> Floats:
    """Rows traverse a tree in batches, so that the CPU can overlap their memory reads."""
    total = np.zeros(len(x))
    nodes = np.zeros(256, np.uint32)  # Unsigned indices skip Numba's negative-index check.
    for start in range(0, len(x), len(nodes)):
        rows = x[start : start + len(nodes)]
        for root in roots:
            for row in range(len(rows)):
                nodes[row] = root
            moved = True
            while moved:
                moved = False
                for row in range(len(rows)):
                    node = nodes[row]
                    next_node = child[node] + (rows[row, np.uint32(column[node])] > threshold[node])
                    moved |= next_node != node
                    nodes[row] = next_node
            for row in range(len(rows)):
                total[start + row] += value[nodes[row]]
    return total


class _TreePredictor:
    """Uses NumPy until a continuous workload is large enough to amortise JIT compilation.

    Idle time resets the count, so interactive single-row predictions never trigger compilation.
    """

    def __init__(self) -> None:
        self.compiled: Callable[..., Floats] | None = None
        self._lock = Lock()
        self._traversal_count = 0
        self._last_used = 0.0

    def predict(self, x: _Array, roots: _Array, *nodes: _Array) -> Floats:
        with self._lock:
            is_continuous = monotonic() - self._last_used < _IDLE_SECONDS
            self._traversal_count = is_continuous * self._traversal_count + len(x) * len(roots)
            self._last_used = monotonic()
            if self.compiled is None and self._traversal_count > _JIT_THRESHOLD:
                self.compiled = numba.njit(nogil=True, cache=True)(_traverse_scalar)
        total = (self.compiled or _traverse_vectorised)(x, roots, *nodes)
        self._last_used = monotonic()
        return total


_PREDICTOR = _TreePredictor()
