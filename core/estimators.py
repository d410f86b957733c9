"""scikit-learn estimators that wrap the engine."""

from collections.abc import Mapping
from copy import replace
from functools import partial
from numbers import Integral
from typing import Any, Self
from warnings import catch_warnings

import numpy as np
from joblib import parallel_config
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.model_selection import check_cv
from sklearn.utils import ClassifierTags, Tags, check_consistent_length, check_random_state
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from .arrays import Bools, Floats
from .data.audit.duplicates import find_duplicates
from .data.dataset import Dataset
from .data.matrix_encoder import MatrixEncoder, convert_to_frame
from .data.splitting import count_minority_groups
from .data.target import make_target
from .errors import RiskSwarmError
from .execution.events import FINAL_FOLD, discard_event
from .execution.tasks import run_task_inline
from .model.config import ClinicalTest
from .model.study_spec import TrainingSpec
from .study.recipes import build_training_config
from .training.development import develop_model
from .training.prevalence import correct_prevalence
from .training.selection import select_features
from .training.subset_constraints import SubsetConstraints


class _ClinicalMixin:
    """Input validation for a binary target and features with strings and missing values."""

    random_state: Any
    n_features_in_: int

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags

    def _make_dataset(
        self, X: Any, y: Any, groups: Any, sample_weight: Any, *, counts_duplicates: bool = False
    ) -> Dataset:
        frame = convert_to_frame(X)
        validate_data(self, X, y, skip_check_array=True)
        y = column_or_1d(y, warn=True)
        check_consistent_length(frame, y, groups)
        target_type = type_of_target(y, input_name="y", raise_unknown=True)
        if target_type != "binary":
            raise RiskSwarmError(
                f"Only binary classification is supported. The outcome is {target_type}."
            )
        self.classes_, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
        if len(counts) < 2:
            raise RiskSwarmError("The outcome has only one class.")
        target = make_target(codes, sample_weight)
        has_weight = target.sample_weight > 0
        if not has_weight.any():
            raise RiskSwarmError("sample_weight is zero for every row.")
        self._reader = MatrixEncoder.fit(frame.iloc[has_weight])
        values = self._reader.transform(frame)
        matches = np.full(len(codes), -1)
        matches[has_weight] = find_duplicates(values[has_weight], codes[has_weight], [])
        is_first = np.isin(range(len(codes)), np.unique(2 * matches + codes, return_index=True)[1])
        target = make_target(codes, target.sample_weight * (is_first | counts_duplicates))
        groups = np.unique(matches if groups is None else groups, return_inverse=True)[1]
        if count_minority_groups(target, groups) < 2:
            raise RiskSwarmError("Each class of the outcome needs at least two patients.")
        return Dataset(values, target, groups, self._reader.is_category)

    def _get_feature_names(self) -> list[str]:
        """Return the names of the usable columns."""
        default_names = [f"x{index}" for index in range(self.n_features_in_)]
        return [
            str(getattr(self, "feature_names_in_", default_names)[i])
            for i in self._reader.usable_indices
        ]

    def _make_training_spec(self) -> TrainingSpec:
        """Constructor parameters have the names of `TrainingSpec`'s fields."""
        values = {name: getattr(self, name, None) for name in TrainingSpec.__struct_fields__}
        given: dict[str, Any] = {name: value for name, value in values.items() if value is not None}
        return replace(
            TrainingSpec(**given), params=dict(given.get("params", {})), seed=self._resolve_seed()
        )

    def _resolve_seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _make_support_mask(self, selected_indices: Any) -> Bools:
        return np.isin(
            np.arange(self.n_features_in_), self._reader.usable_indices[selected_indices]
        )


class SwarmSelector(_ClinicalMixin, SelectorMixin, BaseEstimator):
    """Select features by a metaheuristic, scoring each subset with `classifier` on `cv` folds.

    `cv` is a fold count or a splitter. `support_` (n_features,) is the selection mask. `params`
    overrides the classifier's defaults. `n_jobs` is the thread count for classifiers that are not
    fitted in batches.
    """

    def __init__(
        self,
        selector: str = "pso",
        classifier: str = "logistic",
        budget: int = 1000,
        cv: Any = 5,
        random_state: Any = 0,
        *,
        max_features: int | None = None,
        params: Mapping[str, float] | None = None,
        n_jobs: int | None = -1,
    ):
        self.selector = selector
        self.classifier = classifier
        self.budget = budget
        self.cv = cv
        self.random_state = random_state
        self.max_features = max_features
        self.params = params
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Rows with the same `groups` value stay in one fold.

        A row whose `sample_weight` is k counts as k rows. A copied row counts once.
        """
        training = replace(
            self._make_training_spec(),
            skip_surrogate=True,
            inner_fold_count=int(self.cv) if isinstance(self.cv, Integral) else None,
        )
        config = replace(build_training_config(training), selection_loss="log-loss")
        # Explicit index lists name every row to use, as scikit-learn's weight contract expects.
        lists_rows = isinstance(self.cv, list | tuple)
        dataset = self._make_dataset(X, y, groups, sample_weight, counts_duplicates=lists_rows)
        selected_indices = np.arange(len(dataset.is_category))
        if config.selector != "none":
            rules, rng = (
                SubsetConstraints.from_config(config, self._get_feature_names()),
                np.random.default_rng(config.seed),
            )
            search = partial(
                select_features,
                dataset.drop_zero_weight_rows(),
                rules,
                config,
                rng,
                test_masks=self._make_cv_masks(dataset),
            )
            with parallel_config(n_jobs=self.n_jobs):
                selected_indices = run_task_inline(
                    lambda emit: search(emit, FINAL_FOLD), discard_event
                ).selected_indices
        self.support_ = self._make_support_mask(selected_indices)
        return self

    def _make_cv_masks(self, dataset: Dataset) -> list[Bools]:
        if isinstance(self.cv, Integral):
            return []
        splitter, rows = (
            check_cv(self.cv, dataset.target.labels, classifier=True),
            np.arange(len(dataset.target)),
        )
        with catch_warnings(action="ignore", category=UserWarning):  # Warns of unused `groups`.
            splits = list(splitter.split(dataset.values, dataset.target.labels, dataset.groups))
        if any(len(train) + len(test) != len(rows) for train, test in splits):
            raise RiskSwarmError(
                "Each split of `cv` must train on every row that it does not test."
            )
        masks = [np.isin(rows[dataset.target.sample_weight > 0], test) for _, test in splits]
        return [mask for mask in masks if mask.any()]

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self, "support_")
        return self.support_


class RiskClassifier(_ClinicalMixin, ClassifierMixin, BaseEstimator):
    """A calibrated classifier, trained like the app's final model but without outer validation.

    After `fit`: `selected_features_` names the selected columns, `support_` (n_features,) is
    their mask, and `thresholds_` holds the presets for `classes_[1]`. `predict` thresholds at 0.5.
    For a case-control sample, `prevalence` is the fraction of `classes_[1]` in the population.
    `costs` maps column names to their costs (default 1), whose sum `max_cost` limits.
    """

    def __init__(
        self,
        recipe: str = "recommended",
        random_state: Any = 0,
        *,
        selector: str | None = None,
        classifier: str | None = None,
        tuner: str | None = None,
        budget: int | None = None,
        max_features: int | None = None,
        params: Mapping[str, float] | None = None,
        prevalence: float | None = None,
        costs: Mapping[str, float] | None = None,
        max_cost: float | None = None,
    ):
        self.recipe = recipe
        self.random_state = random_state
        self.selector = selector
        self.classifier = classifier
        self.tuner = tuner
        self.budget = budget
        self.max_features = max_features
        self.params = params
        self.prevalence = prevalence
        self.costs = costs
        self.max_cost = max_cost

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Rows with the same `groups` value stay in one fold.

        A row whose `sample_weight` is k counts as k rows. A copied row counts once.
        """
        tests = tuple(
            ClinicalTest(name, cost, (name,)) for name, cost in (self.costs or {}).items()
        )
        training = replace(self._make_training_spec(), clinical_tests=tests)
        config = build_training_config(training, prevalence=self.prevalence)
        dataset = self._make_dataset(X, y, groups, sample_weight)
        names = self._get_feature_names()
        if unknown := sorted(
            set(self.costs or ()) - {*names, *getattr(self, "feature_names_in_", ())}
        ):
            raise RiskSwarmError(f"costs has the keys {unknown}, which are not columns of X.")
        model = run_task_inline(
            lambda emit: develop_model(dataset, names, config, config.seed, emit), discard_event
        )
        self.model_ = correct_prevalence(model, dataset.target, config.prevalence)
        self.support_ = self._make_support_mask(self.model_.selected_indices)
        self.selected_features_ = [names[index] for index in self.model_.selected_indices]
        self.thresholds_ = self.model_.thresholds
        return self

    def predict_proba(self, X: Any) -> Floats:
        """(n_samples, 2), in the order of `classes_`."""
        check_is_fitted(self, "model_")
        frame = convert_to_frame(X)
        validate_data(self, X, reset=False, skip_check_array=True)
        risk = self.model_.predict_risk(self._reader.transform(frame))
        return np.column_stack([1 - risk, risk])

    def predict(self, X: Any) -> Any:
        class_indices = self.predict_proba(X).argmax(axis=1)
        return self.classes_[class_indices]
