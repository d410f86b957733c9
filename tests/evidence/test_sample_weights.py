"""Properties of sample weights that every metric, curve and threshold must have."""

from collections import Counter
from copy import replace
from dataclasses import dataclass

import msgspec
import numpy as np
import pytest

from core.arrays import expit
from core.data.column import Column
from core.data.target import COMPETING_EVENT, EVENT
from core.evidence import calibration, decisions, discrimination
from core.evidence.comparators import compare_with_model, compare_with_score
from core.evidence.diagnostics import estimate_mean_attention, evaluate_layers
from core.evidence.evaluation import compute_metrics, evaluate_predictions
from core.evidence.importance import FoldModel, compute_permutation_importance
from core.evidence.predictions import HeldOutPredictions
from core.evidence.results import Evidence
from core.evidence.stability import estimate_risk_instability
from core.evidence.subgroups import evaluate_subgroups
from core.evidence.thresholds import fit_thresholds
from tests.support.predictions import make_predictions

ROW_COUNT = 240
GRID = np.array([0.1, 0.3, 0.5, 0.9])


@dataclass(frozen=True)
class Inputs:
    predictions: HeldOutPredictions
    other_risk: np.ndarray  # A second model's risk, also used as a covariate.

    def take_rows(self, rows):
        return Inputs(self.predictions.take_rows(rows), self.other_risk[rows])

    def replace_target(self, **changes):
        target = replace(self.predictions.target, **changes)
        return replace(self, predictions=replace(self.predictions, target=target))


def simulate_inputs(rows_per_patient):
    rng = np.random.default_rng(0)
    log_odds = rng.normal(-0.5, 1.5, ROW_COUNT)
    risk = expit(log_odds).round(2).clip(0.01, 0.99)  # Rounding makes ties.
    predictions = replace(
        make_predictions(rng.random(ROW_COUNT) < risk, risk, 0.4),
        groups=np.arange(ROW_COUNT) // rows_per_patient,
        folds=np.zeros(ROW_COUNT, int),
    )
    return Inputs(predictions, expit(log_odds + rng.normal(size=ROW_COUNT)))


def compute_importance(predictions, other_risk):
    model = FoldModel(np.array([0]), lambda values: values[:, 0])
    return compute_permutation_importance(predictions, other_risk[:, None], [model], [0], 2)


def compute_instability(predictions, other_risk):
    repeat_risks = np.array([other_risk, other_risk**2])
    return estimate_risk_instability(
        predictions.target, predictions.risk, repeat_risks, 0.4, predictions.groups, resampled=True
    )


def with_bootstrap(metric):
    return lambda p, _: metric(p.target, p.risk, p.make_bootstrap())


def without_bootstrap(metric):
    return lambda p, _: metric(p.target, p.risk)


# Each takes the predictions and `other_risk`.
METRICS = {
    "auc": with_bootstrap(discrimination.estimate_auc),
    "average_precision": with_bootstrap(discrimination.estimate_average_precision),
    "roc_and_pr_curves": with_bootstrap(discrimination.compute_roc_and_pr_curves),
    "calibration_metrics": with_bootstrap(calibration.compute_calibration_metrics),
    "calibration_curves": with_bootstrap(calibration.compute_calibration_curves),
    "histogram": without_bootstrap(decisions.compute_risk_histogram),
    "thresholds": without_bootstrap(fit_thresholds),
    "confusion_matrix": lambda p, _: decisions.compute_confusion_matrix(
        p.risk >= 0.4, p.make_bootstrap()
    ),
    "threshold_table": lambda p, _: decisions.compute_threshold_table(
        p.risk, GRID, p.make_bootstrap()
    ),
    "net_benefit": lambda p, _: decisions.compute_net_benefit(p.risk, GRID, p.make_bootstrap()),
    "model_comparator": lambda p, other: compare_with_model(
        "other", p.target, p.risk, other, p.make_bootstrap()
    ),
    "score_comparator": lambda p, other: compare_with_score("other", p, other),
    "subgroups": lambda p, other: evaluate_subgroups(p, Column("other", "number"), other),
    "layers": lambda p, other: evaluate_layers(p, {"other": other}),
    "attention": lambda p, other: estimate_mean_attention(p, other[:, None], ["other"]),
    "instability": compute_instability,
    "importance": compute_importance,
    # `row_count` describes the table, so it ignores weights.
    "evidence": lambda p, other: replace(
        evaluate_predictions(p, replace(p, risk=other)), row_count=0
    ),
}
# `compute_checksum` of each result from the unweighted formulas, for 1 and 2 rows per patient.
UNWEIGHTED_CHECKSUMS = {
    "auc": (0.8924969, 0.8917213),
    "average_precision": (0.812217, 0.8130134),
    "roc_and_pr_curves": (0.940028, 0.8930279),
    "calibration_metrics": (2.1900779, 2.1990751),
    "calibration_curves": (-0.3929593, -0.4863118),
    "histogram": (18.1557266, 18.1557266),
    "thresholds": (0.1832716, 0.1832716),
    "confusion_matrix": (-18.6691988, -18.6747607),
    "threshold_table": (-62.3406858, -62.346662),
    "net_benefit": (-0.4637978, -0.4451466),
    "model_comparator": (294.9569225, 294.9697494),
    "score_comparator": (293.8194094, 293.8204883),
    "subgroups": (32.5031082, 32.4494946),
    "layers": (-1.3401346, -1.3392822),
    "attention": (0.2303243, 0.2255589),
    "instability": (1.7020959, 1.7117133),
    "importance": (0.3493544, 0.3405223),
}


def flatten_result(value, path=""):
    if isinstance(value, list | tuple):
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        return {path: value}
    return {
        leaf_path: leaf
        for key, child in value.items()
        for leaf_path, leaf in flatten_result(child, f"{path}/{key}").items()
    }


def run_metric(name, inputs, with_intervals=True):
    result = METRICS[name](inputs.predictions, inputs.other_risk)
    values = flatten_result(msgspec.to_builtins(result))
    assert any(isinstance(value, float) for value in values.values())
    return {
        path: value
        for path, value in values.items()
        if with_intervals or not {"low", "high"} & set(path.split("/"))
    }


def draw_integer_weights():
    return np.random.default_rng(1).integers(0, 4, ROW_COUNT).astype(float)


@pytest.fixture(params=[1, 2], ids=["one_row_per_patient", "two_rows_per_patient"])
def inputs(request):
    return simulate_inputs(request.param)


def compute_checksum(result):
    numbers = [value for value in result.values() if isinstance(value, int | float)]
    return np.cos(np.arange(len(numbers))) @ numbers


@pytest.mark.parametrize("name", UNWEIGHTED_CHECKSUMS)
def test_unit_weights_reproduce_unweighted_results(name):
    checksums = [compute_checksum(run_metric(name, simulate_inputs(count))) for count in (1, 2)]
    assert checksums == pytest.approx(UNWEIGHTED_CHECKSUMS[name], abs=1e-6)


@pytest.mark.parametrize("weight_spread", [0, 0.5])
@pytest.mark.parametrize("name", METRICS)
def test_zero_weight_rows_change_no_estimate_or_interval(name, inputs, weight_spread):
    # The excluded rows include the extreme risks, which would set bin edges and knots.
    is_kept = (draw_integer_weights() > 0) & (inputs.predictions.risk < 0.9)
    weight = is_kept * np.random.default_rng(2).lognormal(0, weight_spread, ROW_COUNT)
    weighted = inputs.replace_target(sample_weight=weight)
    expected = run_metric(name, weighted.take_rows(is_kept))
    assert run_metric(name, weighted) == pytest.approx(expected)
    assert run_metric(name, inputs) != pytest.approx(expected)


# A permutation of repeated rows is a different random draw, so importance has its own test.
@pytest.mark.parametrize("name", [name for name in METRICS if name != "importance"])
def test_integer_weights_give_estimates_and_integer_counts_of_repeated_rows(name, inputs):
    weight = draw_integer_weights()
    repeated = inputs.take_rows(np.arange(ROW_COUNT).repeat(weight.astype(int)))
    expected = run_metric(name, repeated, with_intervals=False)
    actual = run_metric(name, inputs.replace_target(sample_weight=weight), with_intervals=False)
    assert actual == pytest.approx(expected)
    assert [*map(type, actual.values())] == [*map(type, expected.values())]


def test_importance_is_the_decrease_in_weighted_auc(inputs):
    predictions = inputs.replace_target(sample_weight=draw_integer_weights()).predictions
    # The model returns a constant, whose AUC is 0.5 under every permutation.
    [importance] = compute_importance(predictions, np.ones(ROW_COUNT))
    auc = discrimination.compute_auc(predictions.target, predictions.risk)
    assert importance.estimate == pytest.approx(auc - 0.5)


@pytest.mark.parametrize("name", METRICS)
def test_competing_event_counts_as_non_event(name):
    inputs = simulate_inputs(1)
    labels = inputs.predictions.target.labels.copy()
    labels[::3] = np.where(labels[::3] == EVENT, EVENT, COMPETING_EVENT)
    assert run_metric(name, inputs.replace_target(labels=labels)) == run_metric(name, inputs)


def test_constant_weight_does_not_narrow_intervals(inputs):
    def evaluate_metrics(predictions):
        metrics = compute_metrics(predictions, predictions.make_bootstrap())
        del metrics["average_precision"]  # Its resamples use bins that depend on total weight.
        return flatten_result(msgspec.to_builtins(metrics))

    weighted = inputs.replace_target(sample_weight=np.full(ROW_COUNT, 9.0))
    assert evaluate_metrics(weighted.predictions) == pytest.approx(
        evaluate_metrics(inputs.predictions)
    )


def test_intervals_cover_population_values_under_inverse_probability_weights():
    rng = np.random.default_rng(3)

    def evaluate_sample(row_count):
        risk = expit(rng.normal(-0.5, 1.5, row_count))
        is_event = rng.random(row_count) < risk
        probability = np.where(is_event, 0.9, 0.4) * np.where(risk > 0.5, 1, 0.7)
        weight = (rng.random(row_count) < probability) / probability
        predictions = make_predictions(is_event, risk, 0.4, weight)
        return compute_metrics(predictions, predictions.make_bootstrap())

    truth, covered = evaluate_sample(200_000), Counter()
    assert truth["observed_to_expected"].estimate == pytest.approx(1, abs=0.01)
    for _ in range(200):
        for name, estimate in evaluate_sample(400).items():
            covered[name] += estimate.low <= truth[name].estimate <= estimate.high
    assert {name: count for name, count in covered.items() if not 180 <= count <= 199} == {}


def test_fractional_counts_round_trip_through_json(inputs):
    weight = np.random.default_rng(4).uniform(1, 2, ROW_COUNT)
    evidence = evaluate_predictions(inputs.replace_target(sample_weight=weight).predictions)
    assert evidence.patient_count == pytest.approx(weight.sum())
    assert msgspec.json.decode(msgspec.json.encode(evidence), type=Evidence) == evidence
