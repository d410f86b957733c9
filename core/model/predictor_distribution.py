"""The joint distribution of a model's predictors, for sampling unknown values given known ones.

Numbers follow a Gaussian copula. Categories follow a general location model: their probabilities
are linear in the other categories, and are updated by the likelihood of the known numbers.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, logit
from ..classifiers.base import ModelArrays, get_validated_array, get_validated_indices
from ..errors import RiskSwarmError
from .normal_scores import KNOTS, LatentEncoding

DRAW_COUNT = 128
_DRAW_LEVELS = (np.arange(DRAW_COUNT) + 0.5) / DRAW_COUNT
_NORMAL_DRAWS = np.array([NormalDist().inv_cdf(level) for level in _DRAW_LEVELS])
_NORMAL_DRAWS /= _NORMAL_DRAWS.std()
_LOGISTIC_DRAWS = logit(_DRAW_LEVELS)


class ConditionalGaussian(NamedTuple):
    """The missing cells of rows that all have the same number of them."""

    rows: Ints
    columns: Ints  # (rows, missing)
    mean: Floats  # (..., rows, missing)
    covariance: Floats  # (..., rows, missing, missing)


class LatentDraws(NamedTuple):
    rows: Ints
    columns: Ints  # (rows, missing)
    latent: Floats  # (rows, missing, draws)


def condition_gaussian(
    latent: Floats, mean: Floats, precision: Floats
) -> Iterator[ConditionalGaussian]:
    """Condition each row's NaN cells on its other cells. `precision` may have leading axes."""
    is_missing = np.isnan(latent)
    missing_counts = is_missing.sum(axis=1)
    gradient = np.where(is_missing, 0, latent - mean) @ precision
    for count in np.unique(missing_counts[missing_counts > 0]):
        rows = np.flatnonzero(missing_counts == count)
        columns = is_missing[rows].nonzero()[1].reshape(-1, count)
        covariance = np.linalg.inv(precision[..., columns[:, :, None], columns[:, None]])
        shift = np.matvec(covariance, gradient[..., rows[:, None], columns])
        yield ConditionalGaussian(rows, columns, mean[columns] - shift, covariance)


@dataclass(frozen=True)
class PredictorDistribution:
    """Latent columns in different blocks are independent, which bounds a wide table's cost."""

    encoding: LatentEncoding
    mean: Floats  # (columns,)
    block_indices: Ints  # (columns,)
    covariances: tuple[Floats, ...]  # By block, in the order of `get_block_columns`.
    draw_ranks: Ints  # (columns, DRAW_COUNT); fixed quasi-random permutations.

    @cached_property
    def blocks(self) -> list[tuple[Ints, Floats]]:
        """Each block's columns, and two precision matrices: indicators alone, and joint."""
        blocks = []
        for index, covariance in enumerate(self.covariances):
            columns = get_block_columns(self.encoding, self.block_indices, index)
            is_indicator = self.encoding.is_indicator[columns]
            separated = covariance * (is_indicator == is_indicator[:, None])
            blocks.append((columns, np.linalg.inv([separated, covariance])))
        return blocks

    def impute_latent(self, centred: Floats) -> Floats:
        """Replace each NaN in latent rows, from which `mean` was subtracted, by its expectation."""
        imputed = centred.copy()
        for columns, (_, precision) in self.blocks:
            for group in condition_gaussian(centred[:, columns], np.zeros(len(columns)), precision):
                imputed[group.rows[:, None], columns[group.columns]] = group.mean
        return imputed

    def sample_latent(self, values: Floats, count: int = DRAW_COUNT) -> list[LatentDraws]:
        """Draw the missing cells. A row's draws do not depend on the other rows."""
        latent, draws = self.encoding.encode(values), []
        for columns, precisions in self.blocks:
            for group in condition_gaussian(latent[:, columns], self.mean[columns], precisions):
                ranks = self.draw_ranks[columns[: group.columns.shape[1]], :count]
                group = group._replace(columns=columns[group.columns])
                draws.append(
                    LatentDraws(group.rows, group.columns, self._sample_group(group, ranks))
                )
        return draws

    def complete_rows(self, values: Floats, draws: Sequence[LatentDraws], count: int) -> Floats:
        """Return shape (rows, count, predictors): `values` with NaN replaced by each draw."""
        cells = np.zeros((len(values), count, len(self.mean)))
        for rows, columns, latent in draws:
            cells[rows[:, None], :, columns] = self.encoding.decode_cells(
                latent, columns[..., None]
            )
        return np.where(np.isnan(values)[:, None], self.encoding.sum_cells(cells), values[:, None])

    def sample_rows(self, values: Floats, count: int = DRAW_COUNT) -> Floats:
        """Complete each row `count` times. The draws are stratified if it is a power of 2."""
        return self.complete_rows(values, self.sample_latent(values, count), count)

    def _sample_group(self, group: ConditionalGaussian, ranks: Ints) -> Floats:
        """Draw the indicators one at a time, and then the numbers given all indicators."""
        factor, mean = np.linalg.cholesky(group.covariance), group.mean[..., None]
        is_indicator = self.encoding.is_indicator[group.columns]
        if not is_indicator.any():
            return mean[1] + factor[1] @ _NORMAL_DRAWS[ranks]
        noise = np.tile(_NORMAL_DRAWS[ranks], (2, len(group.rows), 1, 1))
        starts_feature = np.diff(self.encoding.feature_indices[group.columns], prepend=-1) != 0
        has_level = np.zeros((len(group.rows), ranks.shape[1]), dtype=bool)
        for index in range(is_indicator.sum(axis=1).max()):
            rows = np.flatnonzero(is_indicator[:, index])
            weights, std = factor[:, rows, index, :index], factor[:, rows, index, index, None]
            expected = mean[:, rows, index] + np.vecmat(weights, noise[:, rows, :index])
            # Gaussian log density ratios of 1 to 0. Their difference is the numbers' likelihood.
            separate_ratio, joint_ratio = (expected - 0.5) / np.square(std)
            log_odds = logit(expected[0]) + joint_ratio - separate_ratio
            has_level[starts_feature[:, index]] = False
            is_drawn = (log_odds > _LOGISTIC_DRAWS[ranks[index]]) & ~has_level[rows]
            has_level[rows] |= is_drawn
            noise[:, rows, index] = (is_drawn - expected) / std
        return mean[1] + factor[1] @ noise[1]

    def to_arrays(self) -> ModelArrays:
        return {
            "feature_indices": self.encoding.feature_indices,
            "levels": self.encoding.levels,
            "quantiles": self.encoding.quantiles,
            "base_levels": self.encoding.base_levels,
            "mean": self.mean,
            "block_indices": self.block_indices,
            "draw_ranks": self.draw_ranks,
        } | {f"covariance_{index}": matrix for index, matrix in enumerate(self.covariances)}

    @staticmethod
    def from_arrays(arrays: ModelArrays, feature_count: int) -> PredictorDistribution:
        feature_indices = get_validated_indices(arrays, "feature_indices", [None], feature_count)
        width = len(feature_indices)
        encoding = LatentEncoding(
            feature_indices,
            get_validated_array(arrays, "levels", [width]),
            get_validated_array(arrays, "quantiles", [width, len(KNOTS)]),
            get_validated_array(arrays, "base_levels", [feature_count]),
        )
        block_indices = get_validated_indices(arrays, "block_indices", [width], width)
        covariances = tuple(
            get_validated_array(arrays, f"covariance_{index}", [size, size])
            for index, size in enumerate(np.bincount(block_indices).tolist())
        )
        if (
            len(np.unique(feature_indices)) < feature_count
            or (np.diff(feature_indices) < 0).any()
            or not all(map(_is_positive_definite, covariances))
        ):
            raise RiskSwarmError("The model file is damaged: its distribution is not valid.")
        return PredictorDistribution(
            encoding,
            get_validated_array(arrays, "mean", [width]),
            block_indices,
            covariances,
            get_validated_indices(arrays, "draw_ranks", [width, DRAW_COUNT], DRAW_COUNT),
        )


def get_block_columns(encoding: LatentEncoding, block_indices: Ints, block_index: int) -> Ints:
    """The block's columns in sampling order: indicators first."""
    columns = np.flatnonzero(block_indices == block_index)
    return columns[np.argsort(~encoding.is_indicator[columns], kind="stable")]


def _is_positive_definite(matrix: Floats) -> bool:
    if not matrix.size or not np.allclose(matrix, matrix.T):
        return False
    eigenvalues = np.linalg.eigvalsh(matrix.astype(float))
    return bool(eigenvalues[0] > 1e-13 * max(eigenvalues[-1], 1))
