"""The baseline model: ridge logistic regression with splines, on every predictor."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, expit
from ..classifiers.linear.ridge import (
    compute_likelihood_weights,
    fit_ridge_cv,
    pad_coefficients,
    score_linear,
)
from ..classifiers.linear.splines import SplineBasis, fit_spline_basis
from ..data.dataset import Dataset
from ..data.splitting import make_test_masks
from ..evidence.thresholds import fit_thresholds
from ..model.config import PreprocessingConfig
from ..model.pipeline import FittedPipeline
from ..model.preprocessing import FeatureEncoding
from .development import DevelopmentResult
from .fitting import preprocess_dataset


@dataclass(frozen=True, kw_only=True)
class _SplinePipeline(FittedPipeline):
    """Exists only within a validation fold, and is never saved."""

    basis: SplineBasis

    def predict_score(self, values: Floats) -> Floats:
        terms = self.basis.transform(self.preprocessor.transform(values))
        return score_linear(self.state["coefficients"], terms)


def develop_baseline(dataset: Dataset, rng: np.random.Generator) -> DevelopmentResult:
    """Fits with and without splines are averaged by their out-of-fold likelihood.

    Under one shared penalty, splines would only add variance where the effects are linear.
    """
    dataset = dataset.drop_zero_weight_rows()
    preprocessor, design = preprocess_dataset(
        dataset, PreprocessingConfig(), FeatureEncoding.from_dataset(dataset)
    )
    x, target = design.x, design.target
    test_masks = make_test_masks(target, design.groups, 5, rng)
    basis = fit_spline_basis(x, design.sample_weight)
    linear, curved = (fit_ridge_cv(terms, target, test_masks) for terms in (x, basis.transform(x)))
    scores = np.array([linear.out_of_fold, curved.out_of_fold])
    weights = compute_likelihood_weights(target, scores)
    padded = pad_coefficients(linear.coefficients, len(curved.coefficients))
    state = {"coefficients": weights @ np.array([padded, curved.coefficients])}
    return DevelopmentResult(
        selected_indices=np.arange(len(dataset.is_category)),
        pipeline=_SplinePipeline(preprocessor, "logistic", state, basis=basis),
        params={},
        thresholds=fit_thresholds(target, expit(weights @ scores)),
    )
