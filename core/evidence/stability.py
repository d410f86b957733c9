"""Stability of feature selection and of predicted risks across repeated fits."""

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..data.target import Target
from ..weighted import compute_quantiles
from .calibration import compute_bin_means
from .discrimination import assign_rank_bins
from .intervals import ClusterBootstrap, compute_wald_interval, make_curve, make_estimate
from .results import Estimate, Instability


def estimate_selection_stability(subsets: Bools) -> Estimate:
    """Nogueira, Sechidis and Brown's (2018) index for (subsets, predictors), with its interval."""
    if len(subsets) < 2 or subsets.all() or not subsets.any():
        return Estimate()
    subset_count, feature_count = subsets.shape
    frequency, sizes, density = subsets.mean(axis=0), subsets.mean(axis=1), subsets.mean()
    null_variance = density * (1 - density)
    mean_variance = subset_count / (subset_count - 1) * np.mean(frequency * (1 - frequency))
    stability = 1 - mean_variance / null_variance
    influence = (
        subsets @ frequency / feature_count
        - sizes * density
        + stability / 2 * (2 * sizes * density - sizes - density + 1)
    ) / null_variance
    standard_error = 2 * np.sqrt(influence.var() / subset_count)
    return make_estimate(compute_wald_interval(stability, standard_error).clip(-1, 1))


def estimate_risk_instability(
    target: Target,
    risk: Floats,
    repeat_risks: Floats,
    threshold: float,
    groups: Ints,
    *,
    resampled: bool,
) -> Instability:
    """`repeat_risks` has shape (models, rows), for the same rows as `risk`."""
    bootstrap = ClusterBootstrap(target, groups)
    # Shifts are relative to each row's risk, so the bin width does not inflate the spread.
    shifts = repeat_risks - risk
    reclassified = ((repeat_risks >= threshold) != (risk >= threshold)).mean(axis=0)
    bin_indices = assign_rank_bins(target, -risk, 20, 20)
    centres = compute_bin_means(target, risk, bin_indices)
    weights = np.broadcast_to(target.sample_weight, shifts.shape)
    quantiles = [
        compute_quantiles(shifts[:, rows].ravel(), weights[:, rows].ravel(), [0.5, 0.025, 0.975])
        for rows in np.equal.outer(range(len(centres)), bin_indices)
    ]
    return Instability(
        repeat_count=len(repeat_risks),
        resampled=resampled,
        mean_shift=bootstrap.estimate_mean(np.abs(shifts).mean(axis=0)),
        reclassified_fraction=bootstrap.estimate_mean(reclassified),
        spread=make_curve(centres, (centres + np.transpose(quantiles)).clip(0, 1)),
    )
