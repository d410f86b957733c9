"""The fitted pipeline: preprocessing, classifier and Platt scaling."""

from dataclasses import dataclass

import numpy as np

from ..arrays import MIN_RISK, Bools, Floats, expit, logit
from ..classifiers import get_classifier
from ..classifiers.base import ModelArrays
from .marginalization import Marginalizer, split_incomplete_rows
from .preprocessing import Preprocessor
from .risk_interval import ReferencePosterior


@dataclass(frozen=True)
class FittedPipeline:
    """`values` has shape (rows, selected predictors), encoded as in `Dataset`."""

    preprocessor: Preprocessor
    classifier: str
    state: ModelArrays
    intercept: float = 0.0
    slope: float = 1.0
    marginalizer: Marginalizer | None = None  # If None, the preprocessor imputes unknown values.
    posterior: ReferencePosterior | None = None  # Only a study's final pipeline has one.

    def predict_score(self, values: Floats) -> Floats:
        is_complete = ~np.isnan(values).any(axis=1)
        if self.marginalizer is None or is_complete.all():
            return self._score_rows(values)
        scores = np.empty(len(values))
        scores[is_complete] = self._score_rows(values[is_complete])
        for rows in split_incomplete_rows(values):
            scores[rows] = self.marginalizer.compute_scores(values[rows], self._score_rows)
        return scores

    def predict_log_odds(self, values: Floats) -> Floats:
        return self.intercept + self.slope * self.predict_score(values)

    def predict_risk(self, values: Floats) -> Floats:
        return log_odds_to_risk(self.predict_log_odds(values))

    def predict_interval(self, values: Floats) -> Floats:
        """Return shape (3, rows): the risk and its 95% bounds, or NaN without `posterior`."""
        scores = self.predict_score(values)
        risk = log_odds_to_risk(self.intercept + self.slope * scores)
        margins = np.full((2, len(values)), np.nan)
        if self.marginalizer and self.posterior:
            margins = self.posterior.compute_margins(self.marginalizer, values, scores, self.slope)
        return make_interval(risk, *margins)

    def _score_rows(self, values: Floats, was_missing: Bools | None = None) -> Floats:
        x = self.preprocessor.transform(values, was_missing)
        return get_classifier(self.classifier).score(self.state, x)


def make_interval(risk: Floats, below: Floats, above: Floats) -> Floats:
    """Stack `risk` with the bounds that are `below` and `above` it in log-odds."""
    low, high = expit([logit(risk) - below, logit(risk) + above])
    return np.array([risk, low.clip(MIN_RISK, risk), high.clip(risk, 1 - MIN_RISK)])


def log_odds_to_risk(log_odds: Floats) -> Floats:
    return np.clip(expit(log_odds), MIN_RISK, 1 - MIN_RISK)
