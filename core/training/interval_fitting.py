"""Fit the reference posterior on all candidate predictors, and reduce it to the selected ones."""

from copy import replace

import numpy as np

from ..arrays import Floats, Ints
from ..classifiers.linear.bayesian import fit_bayesian_logistic
from ..data.dataset import Dataset
from ..data.target import Target
from ..model.normal_scores import LatentEncoding
from ..model.predictor_distribution import PredictorDistribution
from ..model.risk_interval import RAMP_COUNT, ReferencePosterior, expand_terms
from ..weighted import compute_mean
from .development import DevelopmentResult
from .distribution_fitting import compute_observed_moments

MAX_CURVE_COLUMNS, MAX_PAIR_COLUMNS = 24, 16
# The prior scales of the linear, quadratic, ramp and product terms. A family's scale is divided
# among its columns or pairs, so that more candidates do not imply a stronger signal.
FAMILY_SCALES = np.array([4.0, 0.07, 0.33, 0.019])
_RAMP_FAMILY = 2
MIN_TERM_VARIANCE = 0.03  # Bounds the prior variance of a rare category's coefficient.
SHAPE_VARIANCE = 0.005  # Of the log-odds, for shapes that no term describes.
COVARIANCE_RANK = 128
MAX_OPERATIONS = 4e9  # Of one Newton step. Rows are subsampled, which widens the interval.


def add_intervals(dataset: Dataset, model: DevelopmentResult) -> DevelopmentResult:
    """Return `model` with a pipeline that gives intervals. `dataset` has every candidate."""
    posterior = _fit_posterior(dataset, model)
    return replace(model, pipeline=replace(model.pipeline, posterior=posterior))


def _fit_posterior(dataset: Dataset, model: DevelopmentResult) -> ReferencePosterior:
    assert model.pipeline.marginalizer is not None
    distribution, rng = model.pipeline.marginalizer.distribution, np.random.default_rng(0)
    selected_width = len(distribution.mean)
    latent, dataset = _encode_candidates(
        dataset.drop_zero_weight_rows(), model.selected_indices, distribution, rng
    )
    target = _scale_to_effective_size(dataset.target, dataset.groups)
    weights = target.sample_weight
    curve_columns, pairs = _select_nonlinear_terms(latent, target, selected_width)
    terms = expand_terms(latent, curve_columns, pairs)
    centre, variances = compute_observed_moments(terms, weights)
    terms[:, :selected_width] = distribution.impute_latent(latent[:, :selected_width])
    terms = np.nan_to_num(terms - centre)

    counts = np.array([latent.shape[1], len(curve_columns), len(curve_columns), len(pairs)])
    families = np.arange(4).repeat(counts * [1, 1, RAMP_COUNT, 2])
    scale = np.sqrt(np.where(families == _RAMP_FAMILY, 1, np.maximum(variances, MIN_TERM_VARIANCE)))
    posterior = fit_bayesian_logistic(
        terms / scale, target, families, FAMILY_SCALES[families] / counts[families]
    )
    deviations = posterior.transform_noise(_make_noise(len(posterior.mean), rng))
    # Column 0 is the posterior mean, and the others factorise the covariance.
    coefficients = np.column_stack([posterior.mean, deviations])
    slopes, intercepts = coefficients[:-1] / scale[:, None], coefficients[-1]

    last_columns = np.r_[
        : latent.shape[1],
        curve_columns,
        curve_columns.repeat(RAMP_COUNT),
        np.tile(pairs.max(axis=1), 2),
    ]
    is_selected = last_columns < selected_width
    projection, residual_variance = _project_log_odds(
        terms[:, ~is_selected] @ slopes[~is_selected], terms[:, :selected_width], weights
    )
    slopes = slopes[is_selected]
    slopes[:selected_width] += projection
    coefficients = np.vstack([slopes, intercepts - centre[is_selected] @ slopes])
    return ReferencePosterior(
        curve_columns[curve_columns < selected_width],
        pairs[pairs.max(axis=1) < selected_width],
        coefficients[:, 0],
        np.linalg.qr(coefficients[:, 1:].T, mode="r").T,
        np.array([residual_variance + SHAPE_VARIANCE]),
        np.array([model.pipeline.intercept, model.pipeline.slope]),
        np.zeros((2, 2)),
    )


def _encode_candidates(
    dataset: Dataset,
    selected_indices: Ints,
    distribution: PredictorDistribution,
    rng: np.random.Generator,
) -> tuple[Floats, Dataset]:
    """Return centred latent columns, the selected ones first, and the rows that they describe."""
    width = 2 * len(dataset.is_category) + MAX_CURVE_COLUMNS * RAMP_COUNT
    row_limit = max(MAX_OPERATIONS / width**2, min(width, np.sqrt(MAX_OPERATIONS / width)))
    dataset = dataset.subsample_rows(int(row_limit), rng)
    latent = distribution.encoding.encode(dataset.values[:, selected_indices]) - distribution.mean
    excluded = dataset.take_features(~np.isin(range(len(dataset.is_category)), selected_indices))
    if not len(excluded.is_category):
        return latent, dataset
    others = LatentEncoding.from_dataset(excluded).encode(excluded.values)
    others -= compute_observed_moments(others, dataset.target.sample_weight)[0]
    return np.hstack([latent, others]), dataset


def _scale_to_effective_size(target: Target, groups: Ints) -> Target:
    """Scale the weights to sum to Kish's effective number of groups, the independent units."""
    totals = np.bincount(np.unique(groups, return_inverse=True)[1], target.sample_weight)
    return replace(target, sample_weight=target.sample_weight * totals.sum() / (totals @ totals))


def _select_nonlinear_terms(
    latent: Floats, target: Target, selected_width: int
) -> tuple[Ints, Ints]:
    """Curves and products for the selected columns, and then those most related to the outcome."""
    weights = target.sample_weight
    _, variances = compute_observed_moments(latent, weights)
    covariances = weights * (target.is_event - target.event_rate) @ np.nan_to_num(latent)
    strengths = (np.square(covariances) / (variances + 1e-12)).round(9)
    order = np.lexsort((-strengths, np.arange(len(strengths)) >= selected_width))
    order = order[variances[order] > 1e-9]
    has_third_value = (
        (latent > np.fmin.reduce(latent, axis=0)) & (latent < np.fmax.reduce(latent, axis=0))
    ).any(axis=0)
    paired = np.sort(order[:MAX_PAIR_COLUMNS])
    pairs = paired[np.column_stack(np.triu_indices(len(paired), 1))]
    return np.sort(order[has_third_value[order]][:MAX_CURVE_COLUMNS]), pairs


def _make_noise(size: int, rng: np.random.Generator) -> Floats:
    """A matrix of at most COVARIANCE_RANK columns whose rows are nearly orthonormal."""
    noise = np.linalg.qr(rng.normal(size=(size, min(size, COVARIANCE_RANK))))[0]
    return noise / np.linalg.norm(noise, axis=1, keepdims=True)


def _project_log_odds(log_odds: Floats, x: Floats, weights: Floats) -> tuple[Floats, float]:
    """Regress each column of `log_odds` on `x`. Return the slopes and total residual variance."""
    root_weights = np.sqrt(weights)[:, None]
    left, values, right = np.linalg.svd(x * root_weights, full_matrices=False)
    # The ridge penalty keeps a wide `x` from interpolating the rows.
    gains = values / (np.square(values) + x.shape[1])
    slopes = right.T * gains @ (left.T @ (log_odds * root_weights))
    return slopes, float(compute_mean(np.square(log_odds - x @ slopes), weights).sum())
