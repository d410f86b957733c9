import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from core import RiskClassifier, RiskSwarmError, SwarmSelector

FAST_PARAMS = {"trees": 10, "rounds": 4}


def get_expected_failures(estimator):
    """As for scikit-learn's own random forests. test_sample_weights.py covers the equivalence."""
    if not isinstance(estimator, RiskClassifier):
        return {}
    reason = "The check shuffles the rows, which changes the random folds and bags."
    return {"check_sample_weight_equivalence_on_dense_data": reason}


@parametrize_with_checks(
    [SwarmSelector(budget=40), RiskClassifier(budget=40, params=FAST_PARAMS)],
    expected_failed_checks=get_expected_failures,
)
def test_estimators_pass_scikit_learns_checks(estimator, check):
    check(estimator)


def make_clinical_data(row_count=300, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.normal(60, 10, row_count).round(),
            "pain": rng.choice(["none", "atypical", "typical"], row_count),
            "noise": rng.normal(size=row_count),
            "ward": rng.choice(["east", "west"], row_count),
            "seen": pd.date_range("2020-01-01", periods=row_count),
        }
    )
    log_odds = (frame.age - 60) / 5 + 3 * (frame.pain == "typical") - 1
    y = np.where(rng.logistic(size=row_count) < log_odds, "ill", "healthy")
    frame.loc[::11, "age"] = np.nan
    frame.loc[::13, "pain"] = None
    return frame, y


def test_risk_classifier_accepts_text_and_missing_values():
    model = RiskClassifier().fit(*make_clinical_data())
    test_frame, y = make_clinical_data(seed=1)
    assert {"age", "pain"} <= set(model.selected_features_) <= {"age", "pain", "noise", "ward"}
    assert list(model.classes_) == ["healthy", "ill"]
    assert roc_auc_score(y, model.predict_proba(test_frame)[:, 1]) > 0.82


def test_single_row_prediction_matches_batch_prediction():
    frame, y = make_clinical_data()
    model = RiskClassifier(classifier="logistic").fit(frame, y)
    single_row_risks = [model.predict_proba(frame.iloc[[row]])[0, 1] for row in range(15)]
    assert single_row_risks == pytest.approx(model.predict_proba(frame)[:15, 1])


def test_unseen_category_is_treated_as_missing():
    frame, y = make_clinical_data()
    model = RiskClassifier(selector="none", classifier="logistic").fit(frame, y)
    unseen, missing = (model.predict_proba(frame[:5].assign(pain=pain)) for pain in ("odd", None))
    assert unseen == pytest.approx(missing)


def test_selector_passes_text_columns_through_pipeline():
    pipeline = make_pipeline(SwarmSelector(budget=100), RiskClassifier(classifier="logistic"))
    assert cross_val_score(pipeline, *make_clinical_data(), cv=3, scoring="roc_auc").mean() > 0.82


def test_selector_works_before_any_scikit_learn_classifier():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 8))
    y = rng.logistic(size=300) < 3 * x[:, 5]
    pipeline = make_pipeline(SwarmSelector(max_features=1), LogisticRegression()).fit(x, y)
    assert list(pipeline[0].get_feature_names_out()) == ["x5"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"selector": "ants"}, "no selector 'ants'"),
        ({"budget": 0}, "'budget' must be between"),
        ({"params": {"depht": 2}}, "no parameter 'depht'"),
    ],
)
def test_invalid_parameter_error_names_the_parameter(settings, message):
    with pytest.raises(RiskSwarmError, match=message):
        RiskClassifier(**settings).fit(*make_clinical_data())


def test_selector_evaluates_subsets_on_given_cv_splits():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=600)
    x = rng.normal(size=(600, 2))
    x[:, 0] += y
    x[:550, 1] += 3 * y[:550]
    x[550:, 1] -= 3 * y[550:]
    last_rows = [(np.arange(550), np.arange(550, 600))]
    assert SwarmSelector(max_features=1).fit(x, y).support_.tolist() == [False, True]
    assert SwarmSelector(max_features=1, cv=last_rows).fit(x, y).support_.tolist() == [True, False]


def test_classifier_counts_copied_rows_once_and_ignores_zero_weights():
    frame, y = make_clinical_data(150)
    counts = np.random.default_rng(0).integers(4, size=150)
    frame.loc[counts == 0, "ward"] = "unseen"
    indices = np.arange(150).repeat(counts)
    estimator = RiskClassifier(classifier="logistic", budget=40)
    expected = estimator.fit(frame.iloc[indices], y[indices]).predict_proba(frame)
    actual = estimator.fit(frame, y, sample_weight=counts > 0).predict_proba(frame)
    assert actual == pytest.approx(expected, abs=1e-6)


def test_selector_follows_sample_weight():
    x = np.random.default_rng(0).normal(size=(200, 2))
    columns = np.arange(200) % 2
    y = x[np.arange(200), columns] > 0
    for column in (0, 1):
        weights = np.where(columns == column, 1.9, 0.1)
        selector = SwarmSelector(budget=20, max_features=1).fit(x, y, sample_weight=weights)
        assert selector.get_support(indices=True).tolist() == [column]


@pytest.mark.parametrize("weight", [-1, np.nan, np.inf])
def test_invalid_sample_weight_is_rejected(weight):
    with pytest.raises(RiskSwarmError, match="sample_weight must be finite and non-negative"):
        RiskClassifier().fit(*make_clinical_data(20), sample_weight=[weight] + [1] * 19)
