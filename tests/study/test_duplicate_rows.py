import numpy as np
import pandas as pd
import pytest

from core import StudySpec, run_study
from core.data import OutcomeSpec
from core.data.audit.duplicates import find_duplicates
from core.data.reader import convert_frame_to_table
from core.execution.parallel import ExecutionConfig
from core.model import TrainingSpec
from core.validation.external import validate_externally


def make_frame(seed, row_count=300):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(row_count, 4)).round(3)).add_prefix("m")
    return frame.assign(died=(frame.m0 + rng.logistic(size=row_count) > 0.8).astype(int))


def copy_events(frame):
    return pd.concat([frame, *[frame[frame.died == 1]] * 2])


def train_model(frame):
    spec = StudySpec(
        outcome=OutcomeSpec("died", ("1",)), training=TrainingSpec(classifier="logistic", budget=40)
    )
    return run_study(frame, spec, execution=ExecutionConfig(jobs=1))


def test_copied_rows_do_not_change_the_model_or_its_validation():
    frame = make_frame(0)
    expected, actual = train_model(frame).model, train_model(copy_events(frame)).model
    pd.testing.assert_frame_equal(actual.assess(frame), expected.assess(frame))
    assert actual.thresholds == pytest.approx(expected.thresholds)
    assert actual.average_risk == frame.died.mean()
    assert (actual.source.row_count, actual.source.event_count) == (300, frame.died.sum())
    assert actual.profiles == expected.profiles
    assert actual.cohort.table_one == expected.cohort.table_one
    for name in ("auc", "sensitivity", "brier"):
        for section in ("metrics", "baseline_metrics"):
            first, second = (getattr(m.evidence, section)[name] for m in (actual, expected))
            assert first.estimate == pytest.approx(second.estimate)
    other = make_frame(1)
    table = convert_frame_to_table(copy_events(other), "other")
    evidence = validate_externally(expected, table).evidence
    assert (evidence.patient_count, evidence.event_count) == (300, other.died.sum())


def make_dummies(rng, row_count):
    return np.hstack([np.eye(k)[rng.integers(k, size=row_count)] for k in (3, 4, 5, 6)])


def make_items_and_total(rng, row_count):
    items = rng.integers(4, size=(row_count, 5))
    return np.column_stack([items, items.sum(axis=1)])


def make_site_attributes(rng, row_count):
    attributes = rng.normal(size=(30, 5))[rng.integers(30, size=row_count)]
    return np.column_stack([attributes, rng.integers(3, size=(row_count, 2))])


def make_scale_with_floor(rng, row_count):
    severity = rng.normal(size=(row_count, 1))
    return (1.5 * severity + rng.normal(0, 0.5, (row_count, 10))).round().clip(0, 4)


@pytest.mark.parametrize(
    "make_values", [make_dummies, make_items_and_total, make_site_attributes, make_scale_with_floor]
)
@pytest.mark.parametrize("row_count", [300, 3000])
def test_coincidences_among_dependent_columns_are_not_duplicates(make_values, row_count):
    rng = np.random.default_rng(0)
    values, y = make_values(rng, row_count).astype(float), rng.binomial(1, 0.3, row_count)
    assert len(np.unique(values, axis=0)) < row_count
    assert len(set(find_duplicates(values, y, []))) == row_count
