"""Estimate the joint distribution of the predictors from weighted, incomplete rows."""

import numpy as np
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components
lazy from scipy.stats import qmc

from ..arrays import Bools, Floats, Ints
from ..classifiers.chunking import generate_chunk_slices
from ..data.dataset import Dataset
from ..model.marginalization import Marginalizer
from ..model.normal_scores import LatentEncoding
from ..model.predictor_distribution import (
    DRAW_COUNT,
    PredictorDistribution,
    condition_gaussian,
    get_block_columns,
)
from ..weighted import compute_mean

BLOCK_WIDTH = 96
EM_STEP_COUNT = 8
MAX_ROWS = 20_000
MIN_EIGENVALUE = 1e-3


def fit_distribution(dataset: Dataset) -> PredictorDistribution:
    encoding = LatentEncoding.from_dataset(dataset)
    sample = dataset.subsample_rows(MAX_ROWS, np.random.default_rng(0))
    latent, weights = encoding.encode(sample.values), sample.target.sample_weight
    block_indices = _assign_blocks(latent, weights, encoding.feature_indices)
    mean, covariances = np.empty(latent.shape[1]), []
    draw_ranks = np.empty((latent.shape[1], DRAW_COUNT), dtype=np.intp)
    for index in range(block_indices.max() + 1):
        columns = get_block_columns(encoding, block_indices, index)
        feature_indices = encoding.feature_indices[columns]
        mean[columns], covariance = _fit_block(
            latent[:, columns], weights, feature_indices == feature_indices[:, None]
        )
        covariances.append(covariance)
        draw_ranks[columns] = _make_draw_ranks(len(columns), index)
    return PredictorDistribution(encoding, mean, block_indices, tuple(covariances), draw_ranks)


def fit_marginalizer(
    distribution: PredictorDistribution,
    dataset: Dataset,
    scores: Floats,
    intercept: float,
    slope: float,
) -> Marginalizer:
    """The surrogate is the regression of `scores` on the latent columns of `dataset`."""
    weights = dataset.target.sample_weight
    latent = distribution.encoding.encode(dataset.values)
    centred = distribution.impute_latent(latent - distribution.mean)
    slopes = weights * (scores - compute_mean(scores, weights)) @ centred / weights.sum()
    for (columns, _), covariance in zip(distribution.blocks, distribution.covariances, strict=True):
        block = centred[:, columns]
        # The shrunken covariance alone would bias the slopes, so it only regularises them.
        gram = (block.T * weights) @ block + covariance * len(columns) / 4
        slopes[columns] = np.linalg.solve(gram / weights.sum(), slopes[columns])
    return Marginalizer(distribution, slopes, intercept, slope)


def compute_observed_moments(latent: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and variance over its observed cells; 0 if it has none."""
    totals = np.maximum(weights @ ~np.isnan(latent), 1e-300)
    mean = weights @ np.nan_to_num(latent) / totals
    return mean, weights @ np.square(np.nan_to_num(latent - mean)) / totals


def _assign_blocks(latent: Floats, weights: Floats, feature_indices: Ints) -> Ints:
    """Link each predictor to its most correlated one, and pack the components into blocks."""
    column_count, feature_count = len(feature_indices), feature_indices[-1] + 1
    if column_count <= BLOCK_WIDTH:
        return np.zeros(column_count, dtype=np.intp)
    mean, variance = compute_observed_moments(latent, weights)
    scaled = np.nan_to_num(latent - mean) * np.sqrt(weights[:, None] / (variance + 1e-12))
    scaled, partners = scaled[:: 1 + len(scaled) // 1000].astype(np.float32), []
    for chunk in generate_chunk_slices(column_count, column_count):
        products = np.abs(scaled[:, chunk].T @ scaled)
        partners.append((products * (feature_indices[chunk, None] != feature_indices)).argmax(1))
    edges = (feature_indices, feature_indices[np.concatenate(partners)])
    graph = coo_array((np.ones(column_count), edges), shape=(feature_count, feature_count))
    order = np.argsort(connected_components(graph, directed=False)[1], kind="stable")
    ends = np.empty(feature_count, dtype=np.intp)
    ends[order] = np.bincount(feature_indices)[order].cumsum()
    return np.unique((ends - 1) // BLOCK_WIDTH, return_inverse=True)[1][feature_indices]


def _fit_block(latent: Floats, weights: Floats, is_same_feature: Bools) -> tuple[Floats, Floats]:
    """The mean and covariance by expectation-maximisation, with shrunken correlations."""
    width, is_observed = latent.shape[1], ~np.isnan(latent)
    mean, variance = compute_observed_moments(latent, weights)
    is_constant = variance < 1e-9
    prior = np.diag(np.where(is_constant, 1, variance))
    covariance, prior_weight = prior, max(MIN_EIGENVALUE, width / (4 * weights.sum() + width))
    for _ in range(1 if is_observed.all() else EM_STEP_COUNT):
        precision = np.linalg.inv(covariance + prior_weight * (prior - covariance))
        expected, scatter = latent.copy(), np.zeros(width * width)
        for rows, columns, cell_means, cell_covariances in condition_gaussian(
            latent, mean, precision
        ):
            expected[rows[:, None], columns] = cell_means
            cells = columns[:, :, None] * width + columns[:, None]
            weighted = cell_covariances * weights[rows, None, None]
            scatter += np.bincount(cells.ravel(), weighted.ravel(), len(scatter))
        mean = compute_mean(expected, weights)
        centred = (expected - mean) * np.sqrt(weights)[:, None]
        covariance = (centred.T @ centred + scatter.reshape(width, width)) / weights.sum()
    std = np.sqrt(np.where(is_constant, 1, covariance.diagonal()))
    correlation = covariance / np.outer(std, std)
    pair_weights = (is_observed.T * weights) @ is_observed
    # The non-negative garrote removes correlations within sampling error and keeps strong ones.
    squared = np.square(correlation)
    noise = np.log(width + 1) * np.square(1 - squared) / np.maximum(pair_weights, 1e-9)
    correlation *= np.where(is_same_feature, 1, np.maximum(1 - noise / (squared + 1e-12), 0))
    np.fill_diagonal(correlation, 1)
    eigenvalues, vectors = np.linalg.eigh(correlation)
    correlation = vectors * np.maximum(eigenvalues, min(0.5, 2 * prior_weight)) @ vectors.T
    std /= np.sqrt(correlation.diagonal())
    return mean, correlation * np.outer(std, std)


def _make_draw_ranks(column_count: int, seed: int) -> Ints:
    """Sobol points as ranks. Blocks differ in point order, which keeps them independent."""
    points = qmc.Sobol(column_count, rng=seed).random(DRAW_COUNT)
    if seed:
        shuffled_runs = np.random.default_rng(seed).permuted(
            np.arange(DRAW_COUNT).reshape(-1, 16), axis=1
        )
        points = points[np.random.default_rng(seed).permutation(shuffled_runs).ravel()]
    return (points.T * DRAW_COUNT).astype(np.intp)
