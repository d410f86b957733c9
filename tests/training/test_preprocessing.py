import numpy as np
import pytest
from sklearn.impute import KNNImputer

from core.data.dataset import Dataset
from core.data.splitting import assign_folds, sample_bootstrap_indices
from core.data.target import make_target
from core.model.config import PreprocessingConfig
from core.model.preprocessing import FeatureEncoding, fit_preprocessor
from core.training.row_filters import filter_rows

NAN = np.nan


def make_dataset(values, y=None, categories=()):
    values = np.array(values, dtype=float)
    y = np.arange(len(values)) % 2 if y is None else y
    return Dataset(
        values, make_target(y), np.arange(len(y)), np.isin(range(values.shape[1]), categories)
    )


def fit_with_options(dataset, **options):
    return fit_preprocessor(
        dataset, PreprocessingConfig(**options), FeatureEncoding.from_dataset(dataset)
    )


def test_min_max_imputes_encodes_categories_and_zeroes_constants():
    dataset = make_dataset([[10, 0, 5], [20, 2, 5], [50, 2, 5], [NAN, 1, 5]], categories=[1])
    x = fit_with_options(dataset, scaling="min-max").transform(
        np.array([[NAN, NAN, 5], [90, 0, NAN]])
    )
    assert x.tolist() == [[0.25, 0, 0, 1, 0], [2, 1, 0, 0, 0]]


def test_default_imputation_uses_the_transformed_mean_not_the_mode():
    observed = [[0, 0], [0, 0], [0, 0], [1, 1], [3, 2]]
    preprocessor = fit_with_options(make_dataset([*observed, [NAN, NAN]], categories=[1]))
    [imputed] = preprocessor.transform(np.array([[NAN, NAN]]))
    assert imputed == pytest.approx(preprocessor.transform(np.array(observed, float)).mean(axis=0))


def test_all_missing_column_is_transformed_to_zero():
    dataset = make_dataset([[NAN, NAN], [NAN, NAN]], categories=[1])
    assert not fit_with_options(dataset).transform(dataset.values).any()


def test_soft_clipping_bounds_outliers_and_is_scale_invariant():
    values = np.random.default_rng(0).lognormal(size=(200, 1))
    new_values = np.array([[-5.0], [0.0], [1.0], [1e12]])
    x = fit_with_options(make_dataset(values)).transform(new_values)
    assert np.abs(x).max() < 4
    assert x == pytest.approx(
        fit_with_options(make_dataset(1000 * values)).transform(1000 * new_values)
    )


def test_neighbour_imputation_matches_scikit_learn():
    rng = np.random.default_rng(0)
    donors = np.vstack([np.zeros(4), np.ones(4), rng.random((60, 4))])
    new_values = np.where(np.eye(4, dtype=bool), NAN, rng.random((4, 4)))
    imputed = fit_with_options(make_dataset(donors), neighbour_imputation=True).impute(new_values)
    assert imputed == pytest.approx(KNNImputer().fit(donors).transform(new_values))


@pytest.mark.parametrize(("incomplete_count", "expected_count"), [(10, 90), (30, 100)])
def test_complete_case_filter_is_skipped_above_the_incomplete_limit(
    incomplete_count, expected_count
):
    values = np.ones((100, 1))
    values[:incomplete_count] = NAN
    assert (
        len(filter_rows(make_dataset(values), PreprocessingConfig(complete_cases=True)).target)
        == expected_count
    )


def test_residual_filter_drops_at_most_five_percent_of_each_class():
    x = np.repeat([-1.0, 1.0], 100) + np.random.default_rng(0).normal(0, 0.1, 200)
    y = (x > 0).astype(np.intp)
    y[:8] = 1
    retained = filter_rows(
        make_dataset(x[:, None], y), PreprocessingConfig(residual_filter=True)
    ).groups
    dropped = np.setdiff1d(range(200), retained)
    assert (dropped < 8).sum() == 5
    assert y[dropped].sum() == 5


def test_folds_are_stratified_and_do_not_split_groups():
    rng = np.random.default_rng(0)
    groups = rng.integers(300, size=1000)
    y = (groups < 40).astype(np.intp)
    folds = assign_folds(make_target(y), groups, 5, rng)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert np.ptp([len(set(groups[(folds == fold) & (y == 1)])) for fold in range(5)]) <= 1


@pytest.mark.parametrize(("event_count", "retained"), [(7000, 400), (350, 100), (30, 30)])
def test_subsample_preserves_event_rate_and_minimum_event_count(event_count, retained):
    y = (np.arange(70_000) < event_count).astype(np.intp)
    subsample = make_dataset(np.zeros((len(y), 1)), y).subsample_rows(
        4000, np.random.default_rng(0)
    )
    assert subsample.target.event_rate == pytest.approx(y.mean(), rel=0.03)
    assert subsample.target.count_events() == pytest.approx(retained, rel=0.03)


def test_a_resample_draws_whole_groups():
    groups = np.repeat(np.arange(50), 3)
    counts = np.bincount(
        sample_bootstrap_indices(groups, np.random.default_rng(0)), minlength=150
    ).reshape(50, 3)
    assert (counts == counts[:, :1]).all()
    assert counts.sum() == 150
    assert counts.max() > 1
