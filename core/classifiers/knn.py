"""k-nearest neighbours, by Euclidean distance."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..errors import RiskSwarmError
from ..weighted import count_rows_for_weight, truncate_weights
from .base import (
    Classifier,
    DesignMatrix,
    EpochCallback,
    ModelArrays,
    Params,
    Scorer,
    Split,
    get_validated_array,
    get_validated_weights,
)
from .batch_scoring import make_grouped_scorer
from .chunking import generate_chunk_slices
from .space import Choice
from .subsampling import subsample_design


class NearestNeighbours(Classifier):
    name = "knn"
    label = "Nearest neighbours"
    summary = "Finds the most similar past patients and counts how many had the event."
    defaults = {"neighbours": 5}
    space = {"neighbours": Choice(tuple(range(1, 32, 2)))}
    stores_training_rows = True
    max_search_rows = 1000
    tuning_budget = 1000

    def fit(
        self, design: DesignMatrix, params: Params, seed: int, on_epoch: EpochCallback = None
    ) -> ModelArrays:
        stored = subsample_design(design, seed)
        k = min(int(params["neighbours"]), ceil(stored.target.total_weight))
        state: ModelArrays = {"x": stored.x, "y": stored.y, "neighbours": np.array([k])}
        if stored.target.is_weighted:
            state["sample_weight"] = stored.sample_weight
        return state

    def score(self, state: ModelArrays, x: Floats) -> Floats:
        full_mask = np.ones((1, x.shape[1]), dtype=bool)
        search = _NeighbourSearch(state["x"], state["y"], state.get("sample_weight"), x, np.float64)
        return search.score_masks(full_mask, int(state["neighbours"][0]))[0]

    def check(self, state: ModelArrays, column_count: int) -> None:
        row_count = len(get_validated_array(state, "x", [None, column_count]))
        labels = get_validated_array(state, "y", [row_count])
        [k] = get_validated_array(state, "neighbours", [1])
        weights = get_validated_weights(state, "sample_weight", row_count)
        total_weight = row_count if weights is None else np.ceil(weights.sum())
        if not (1 <= k <= total_weight and np.isin(labels, (0, 1)).all()):
            raise RiskSwarmError("The model file is damaged: its neighbours do not add up.")

    def scorer(self, splits: Sequence[Split], seed: int) -> Scorer:
        searches = []
        for index, split in enumerate(splits):
            train = subsample_design(split.train, seed + index)
            weights = train.target.optional_weight
            searches.append(_NeighbourSearch(train.x, train.y, weights, split.test.x, np.float32))

        def score_masks(masks: Bools, params: Params) -> Floats:
            neighbour_count = int(params["neighbours"])
            return np.hstack([search.score_masks(masks, neighbour_count) for search in searches])

        return make_grouped_scorer(score_masks)


class _NeighbourSearch:
    """Finds the same queries' neighbours under many masks.

    A query's norm does not affect the ranking, so rows are ranked by ½‖train‖² − query · train.
    With ½‖train‖² as one more column, that is a single matrix product.
    """

    def __init__(
        self,
        train: Floats,
        y: Ints,
        weights: Floats | None,
        queries: Floats,
        dtype: type[np.floating],
    ):
        mean = train.mean(axis=0)  # Rounding errors grow with distance from the origin.
        self.train = np.ascontiguousarray((train - mean).T, dtype=dtype)
        self.half_squares = self.train**2 / 2
        self.queries = np.vstack([(mean - queries).T, np.ones(len(queries))]).astype(dtype)
        self.y, self.weights = y, weights

    def score_masks(self, masks: Bools, neighbour_count: int) -> Floats:
        """(masks, queries): the log-odds of the event in the nearest k units of weight."""
        row_count, query_count = len(self.y), self.queries.shape[1]
        k = min(neighbour_count, row_count if self.weights is None else self.weights.sum())
        subsets = [np.flatnonzero(mask) for mask in masks]
        norms = masks.astype(self.train.dtype) @ self.half_squares
        event_counts = np.empty((len(masks), query_count))
        for chunk in generate_chunk_slices(query_count, 4 * row_count):
            queries = self.queries[:, chunk]
            for group in generate_chunk_slices(len(masks), 4 * row_count * queries.shape[1]):
                shape = (len(subsets[group]), queries.shape[1], row_count)
                distances = np.empty(shape, self.train.dtype)
                for out, columns, norm in zip(distances, subsets[group], norms[group], strict=True):
                    train = np.concatenate([self.train[columns], norm[None]])
                    np.matmul(queries[np.append(columns, -1)].T, train, out=out)
                votes = self.count_votes(distances.reshape(-1, row_count), k)
                event_counts[group, chunk] = votes.reshape(len(distances), -1)
        return np.log((event_counts + 0.5) / (k - event_counts + 0.5))

    def count_votes(self, distances: Floats, k: float) -> Floats:
        if self.weights is not None:
            candidate_count = count_rows_for_weight(self.weights, k)
            candidates = np.argpartition(distances, candidate_count - 1)[:, :candidate_count]
            order = np.take_along_axis(distances, candidates, axis=1).argsort()
            neighbours = np.take_along_axis(candidates, order, axis=1)
            return np.vecdot(truncate_weights(self.weights[neighbours], k), self.y[neighbours])
        # For small k, repeatedly masking the minimum is faster than a partition.
        row_starts = np.arange(0, distances.size, distances.shape[1])
        votes = np.zeros(len(distances))
        for _ in range(int(k)):
            nearest = distances.argmin(axis=1)
            votes += self.y[nearest]
            distances.ravel()[row_starts + nearest] = np.inf
        return votes
