"""Average a classifier's risk over the conditional distribution of the unknown predictors.

Scoring every draw would be slow. A linear surrogate of the score sorts a row's draws, the
classifier scores those at NODE_RANKS, and its differences from the surrogate are interpolated.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Floats, Ints, expit
from ..classifiers.base import ModelArrays, get_validated_array
from ..classifiers.chunking import generate_chunk_slices
from ..errors import RiskSwarmError
from .predictor_distribution import DRAW_COUNT, PredictorDistribution

# Near evenly spaced normal scores, so that the tails and infrequent categories get a node.
NODE_RANKS = np.array([3, 13, 30, 52, 75, 97, 114, 124])
# The fraction of the draws that are nearest to each node.
NODE_WEIGHTS = np.diff(np.r_[0, (NODE_RANKS[1:] + NODE_RANKS[:-1] + 1) / 2 / DRAW_COUNT, 1])
_LEFT_NODES = np.clip(NODE_RANKS.searchsorted(np.arange(DRAW_COUNT)) - 1, 0, len(NODE_RANKS) - 2)


@dataclass(frozen=True)
class Marginalizer:
    distribution: PredictorDistribution
    surrogate_slopes: Floats  # (latent columns,)
    # The calibration at fitting. Risks are averaged on this scale, so a later recalibration is a
    # monotone function of the average and preserves the ranking.
    intercept: float
    slope: float

    def compute_scores(
        self, values: Floats, score_rows: Callable[[Floats, Bools], Floats]
    ) -> Floats:
        """The score whose calibrated risk is each row's mean risk over its draws."""
        nodes, surrogate = self.select_nodes(values)
        node_surrogate = surrogate[:, NODE_RANKS]
        was_missing = np.isnan(values).repeat(len(NODE_RANKS), axis=0)
        node_scores = score_rows(nodes.reshape(was_missing.shape), was_missing)
        residuals = node_scores.reshape(node_surrogate.shape) - node_surrogate
        gaps = np.maximum(np.diff(node_surrogate), 1e-9)[:, _LEFT_NODES]
        fractions = np.clip((surrogate - node_surrogate[:, _LEFT_NODES]) / gaps, 0, 1)
        scores = surrogate + residuals[:, _LEFT_NODES]
        scores += fractions * np.diff(residuals)[:, _LEFT_NODES]
        risk = expit(self.intercept + self.slope * scores).mean(axis=1).clip(1e-12, 1 - 1e-12)
        return (np.log(risk / (1 - risk)) - self.intercept) / self.slope

    def select_nodes(self, values: Floats) -> tuple[Floats, Floats]:
        """Return completed rows (rows, nodes, predictors) and sorted surrogates (rows, draws)."""
        draws = self.distribution.sample_latent(values)
        surrogate = np.zeros((len(values), DRAW_COUNT))
        for rows, columns, latent in draws:
            surrogate[rows] += np.vecmat(self.surrogate_slopes[columns], latent)
        node_indices = np.argsort(surrogate, axis=1)[:, None, NODE_RANKS]
        node_draws = [
            group._replace(latent=np.take_along_axis(group.latent, node_indices[group.rows], 2))
            for group in draws
        ]
        nodes = self.distribution.complete_rows(values, node_draws, len(NODE_RANKS))
        return nodes, np.sort(surrogate, axis=1)

    def to_arrays(self) -> ModelArrays:
        return self.distribution.to_arrays() | {
            "surrogate_slopes": self.surrogate_slopes,
            "line": np.array([self.intercept, self.slope]),
        }

    @staticmethod
    def from_arrays(arrays: ModelArrays, feature_count: int) -> Marginalizer:
        distribution = PredictorDistribution.from_arrays(arrays, feature_count)
        intercept, slope = get_validated_array(arrays, "line", [2]).tolist()
        if slope <= 0:
            raise RiskSwarmError(
                "The model file is damaged: its calibration slope is not positive."
            )
        slopes = get_validated_array(arrays, "surrogate_slopes", [len(distribution.mean)])
        return Marginalizer(distribution, slopes, intercept, slope)


def split_incomplete_rows(values: Floats) -> list[Ints]:
    """The indices of the rows with a NaN, in chunks that bound the memory of their draws."""
    rows = np.flatnonzero(np.isnan(values).any(axis=1))
    row_size = DRAW_COUNT + 2 * len(NODE_RANKS) * values.shape[1]
    return [rows[chunk] for chunk in generate_chunk_slices(len(rows), row_size)]
