import re
from copy import replace
from datetime import date
from itertools import permutations, product

import numpy as np
import pytest

from core.model.explanation import explain_prediction, round_to_total
from core.model.pipeline import FittedPipeline
from core.model.scoring import score_table
from core.persistence.storage import load_model
from core.reporting.renderers.patient_sheet import DISCLAIMER, PatientSheet
from tests.persistence.test_format_1 import FIXTURE_DIRECTORY
from tests.support.studies import (
    get_clinical_study,
    get_heart_study,
    make_clinical_frame,
    make_table,
)

PATIENT = np.array([72.0, 180.0, 2.5, 0.0])


@pytest.mark.parametrize(
    "path", sorted(FIXTURE_DIRECTORY.glob("*.riskmodel")), ids=lambda path: path.stem
)
def test_average_risk_contributions_and_residual_sum_to_the_risk(path):
    model = load_model(path)
    for values in (PATIENT, np.where([True, False, True, False], PATIENT, np.nan)):
        explanation = explain_prediction(model, values)
        total = model.average_risk + explanation.contributions.sum() + explanation.residual
        assert total == pytest.approx(model.pipeline.predict_risk(values[None])[0], abs=1e-6)


@pytest.mark.parametrize("name", ["logistic", "ensemble"])
def test_contributions_approximate_exact_shapley_values_over_the_marginals(name):
    model = load_model(FIXTURE_DIRECTORY / f"{name}.riskmodel")
    values, probabilities = zip(*(p.get_distribution() for p in model.profiles), strict=True)
    background, weights = np.array([*product(*values)]), np.prod([*product(*probabilities)], axis=1)
    mean_risks = {
        mask: weights @ model.pipeline.predict_risk(np.where(mask, PATIENT, background))
        for mask in product([False, True], repeat=4)
    }
    expected = np.zeros(4)
    for ranks in map(np.array, permutations(range(4))):
        expected += np.diff([mean_risks[tuple(ranks < step)] for step in range(5)])[ranks] / 24
    explanation = explain_prediction(model, PATIENT)
    np.testing.assert_allclose(explanation.contributions, expected, atol=0.01)
    expected_residual = mean_risks[(False,) * 4] - model.average_risk
    assert explanation.residual == pytest.approx(expected_residual, abs=0.01)


def test_a_shift_in_average_risk_is_not_credited_to_any_predictor():
    model = get_clinical_study().model
    original = explain_prediction(model, PATIENT)
    shifted = explain_prediction(replace(model, average_risk=model.average_risk - 0.2), PATIENT)
    np.testing.assert_array_equal(shifted.contributions, original.contributions)
    assert shifted.residual == pytest.approx(original.residual + 0.2)


def test_explanation_scores_one_bounded_batch(monkeypatch):
    study, calls, risk = get_heart_study(), [], FittedPipeline.predict_risk
    monkeypatch.setattr(
        FittedPipeline, "predict_risk", lambda self, x: calls.append(len(x)) or risk(self, x)
    )
    explain_prediction(study.model, study.cohort.dataset.values[0])
    assert len(calls) == 1
    assert calls[0] < 2500


def render_sheet(model, frame):
    scored = score_table(model, make_table(frame))
    explanation = explain_prediction(model, scored.values[0])
    return PatientSheet(model, scored, explanation, date(2027, 3, 4)).render_html()


def read_numbers(pattern, html):
    return [float(text.replace("−", "-")) for text in re.findall(pattern, html)]


@pytest.mark.parametrize("seed", range(5))
def test_printed_points_lead_from_the_printed_average_to_the_risk(seed):
    model, frame = get_clinical_study().model, make_clinical_frame(1, seed)
    html = render_sheet(model, frame)
    start, *points, end = read_numbers(r'class="points">([+−\d.]+)', html)
    assert read_numbers(r"(?:Average|patients was) ([\d.]+)%", html) == [start, start]
    assert start == round(100 * model.average_risk, 1)
    assert start + sum(points) == pytest.approx(end)
    assert end == round(100 * model.risk(frame)[0], 1)
    assert "typical" not in html.lower()


@pytest.mark.parametrize("offset", [-0.004, -1e-4, -1e-7, 0, 1e-7, 1e-4, 0.004])
def test_threshold_sentence_is_true_of_the_printed_numbers(offset):
    model, frame = get_clinical_study().model, make_clinical_frame(1)
    html = render_sheet(replace(model, threshold=float(model.risk(frame)[0]) + offset), frame)
    [threshold] = read_numbers(r"threshold</b> of ([\d.]+)%", html)
    [headline] = read_numbers(r'data-risk="[^"]*">([\d.]+)%', html)
    total = read_numbers(r'class="points">([\d.]+)%', html)[-1]
    assert ("<b>below" in html) == (headline < threshold) == (total < threshold) == (offset > 0)
    assert "Calculated on 4 March 2027" in html


def test_missing_impacts_rank_strongest_predictor_first():
    explanation = explain_prediction(
        get_clinical_study().model, np.array([np.nan, np.nan, 1.0, 2.0])
    )
    age, cholesterol = explanation.missing_impacts
    assert (age.feature_index, cholesterol.feature_index) == (0, 1)
    assert age.max_risk - age.min_risk > 0.4
    assert explanation.contributions[:2].tolist() == [0, 0]


def test_what_if_curve_includes_patient_risk_and_follows_true_effect():
    model = get_clinical_study().model
    age = explain_prediction(model, PATIENT).what_if_curves[0]
    assert age.risks[age.values == 72] == pytest.approx(model.pipeline.predict_risk(PATIENT[None]))
    assert (np.diff(age.risks) > 0).all()


def test_round_to_total_preserves_the_total():
    assert round_to_total([1.4, 1.4, -0.8, 0.0], 2) == [2, 1, -1, 0]


def test_patient_sheet_draws_100_icons_and_escapes_model_name():
    model = replace(get_clinical_study().model, name="<img src=x>")
    result = score_table(model, make_table(make_clinical_frame(1)))
    html = PatientSheet(model, result, explain_prediction(model, result.values[0])).render_html()
    event_count = round(100 * result.risk[0])
    assert (html.count('<i class="event">'), html.count("<i></i>")) == (
        event_count,
        100 - event_count,
    )
    assert "<img" not in html
    assert DISCLAIMER in html
