from copy import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from core.arrays import expit
from core.data.column import Column
from core.data.target import make_target
from core.errors import RiskSwarmError
from core.evidence.comparators import compare_with_score
from core.evidence.stability import estimate_risk_instability
from core.evidence.subgroups import evaluate_subgroups
from tests.support.predictions import make_predictions

ROW_COUNT = 600
RNG = np.random.default_rng(0)
RISK = expit(2 * RNG.normal(size=ROW_COUNT))
Y = (RNG.random(ROW_COUNT) < RISK).astype(int)
PREDICTIONS = make_predictions(Y, RISK)


def test_small_subgroups_lack_metrics_and_unreportable_ones_are_pooled():
    site = Column("site", "category", categories=("a", "b", "c"), value_labels={"a": "Leeds"})
    values = np.repeat([0, 1, 2, np.nan], [500, 12, 1, 87])
    leeds, small, missing, pooled = evaluate_subgroups(PREDICTIONS, site, values).groups
    assert (leeds.label, leeds.patient_count, leeds.event_count) == ("Leeds", 500, Y[:500].sum())
    assert leeds.metrics["auc"].estimate == pytest.approx(roc_auc_score(Y[:500], RISK[:500]))
    assert leeds.metrics["sensitivity"].estimate == np.mean(RISK[:500][Y[:500] == 1] >= 0.5)
    assert (small.label, small.event_count, small.metrics) == ("b", Y[500:512].sum(), {})
    assert (missing.label, missing.patient_count) == ("Not recorded", 87)
    assert (pooled.label, pooled.patient_count, pooled.event_count) == (
        "All smaller groups",
        1,
        None,
    )


def test_subgroup_of_one_patient_with_many_rows_is_pooled():
    visits = replace(PREDICTIONS, groups=np.arange(ROW_COUNT) // 10)
    ward = Column("ward", "category", categories=("Okafor's room", "General"))
    general, pooled = evaluate_subgroups(
        visits, ward, np.repeat([0.0, 1.0], [10, ROW_COUNT - 10])
    ).groups
    assert general.label == "General"
    assert (pooled.label, pooled.event_count) == ("All smaller groups", None)


def test_numeric_bins_have_round_edges_and_matching_counts():
    age = np.random.default_rng(1).integers(30, 81, ROW_COUNT).astype(float)
    groups = evaluate_subgroups(PREDICTIONS, Column("age", "number", unit="years"), age).groups
    assert [(group.label, group.patient_count) for group in groups] == [
        ("Under 40 years", np.sum(age < 40)),
        ("40 to under 60 years", np.sum((age >= 40) & (age < 60))),
        ("60 to under 70 years", np.sum((age >= 60) & (age < 70))),
        ("70 years or more", np.sum(age >= 70)),
    ]


def test_a_column_of_mostly_zeros_still_splits():
    cigarettes = np.append(np.zeros(500), np.arange(1, 101))
    groups = evaluate_subgroups(PREDICTIONS, Column("cigarettes", "number"), cigarettes).groups
    assert [group.patient_count for group in groups] == [500, 100]


def test_existing_score_is_compared_on_non_missing_rows():
    score = np.append(np.full(200, np.nan), RISK[200:] + np.random.default_rng(2).normal(size=400))
    comparator = compare_with_score("old", PREDICTIONS, score)
    assert comparator.patient_count == 400
    assert comparator.auc.estimate == pytest.approx(roc_auc_score(Y[200:], score[200:]))
    assert comparator.model_auc.estimate == pytest.approx(roc_auc_score(Y[200:], RISK[200:]))
    assert comparator.differences["auc"].low > 0


def test_mostly_missing_score_is_rejected_with_its_name():
    with pytest.raises(RiskSwarmError, match="“old” is known for too few"):
        compare_with_score("old", PREDICTIONS, np.where(np.arange(ROW_COUNT) < 15, RISK, np.nan))


def test_instability_reports_mean_shift_and_reclassified_fraction():
    risk = np.repeat([0.2, 0.45], 50)
    instability = estimate_risk_instability(
        make_target(np.zeros(100)),
        risk,
        np.add.outer([0.1, -0.02], risk),
        0.5,
        np.arange(100),
        resampled=True,
    )
    assert instability.mean_shift.estimate == pytest.approx(0.06)
    assert instability.reclassified_fraction.estimate == pytest.approx(0.25)
    assert instability.spread.high == pytest.approx([0.3, 0.55])
