"""Numbers that appear together must not contradict one another."""

import re
from copy import replace
from itertools import permutations

import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

from core.data.sample_size import assess_sample_size
from core.evidence.results import BASELINE_NAME, Curve, Estimate
from core.model.development_history import ParetoPoint
from core.model.value_formatting import format_number
from core.persistence.storage import load_model
from core.reporting import blocks, number_formatting
from core.reporting.comparison_blocks import describe_comparison
from core.reporting.conclusions import get_interval_sign
from core.reporting.figures.model import plot_pareto_front
from core.reporting.number_formatting import RiskFormatter, format_precise_percent, format_signed
from core.validation.comparison import Comparison, ConfigResult
from tests.persistence.test_released_library import RELEASE_DIRECTORY


@pytest.fixture(scope="module")
def released_model():
    return load_model(RELEASE_DIRECTORY / "library/heart.riskmodel")


def parse_percent(text):
    return float(text.strip("<>%"))


def show_threshold_tab(model):
    import streamlit as st

    from pages.parts.evidence.threshold import show_threshold

    def save_threshold(threshold):
        st.session_state.saved = threshold

    saved = st.session_state.setdefault("saved", model.threshold)
    show_threshold(model.evidence, "disease", model.thresholds, saved, "tab", save_threshold)


def test_slider_shows_the_curve_at_its_own_position_for_every_preset(released_model, monkeypatch):
    monkeypatch.setattr("pages.parts.charts.show_chart", lambda *args, **kwargs: None)
    table = released_model.evidence.by_threshold
    labels = list(map(format_precise_percent, table.thresholds))
    page = AppTest.from_function(show_threshold_tab, args=(released_model,), default_timeout=60)
    page.run()
    assert page.select_slider[0].options == labels

    def assert_counts_match_slider():
        index = labels.index(page.select_slider[0].value)
        flagged = re.search(r"Flagged</td><td>(\d+)</td><td>(\d+)", page.get("html")[0].proto.body)
        expected = table.true_positives[index], table.false_positives[index]
        assert tuple(map(int, flagged.groups())) == expected

    for preset in ("rule-in", "balanced", "rule-out"):
        page.button_group[0].set_value(preset).run()
        assert_counts_match_slider()
        assert page.session_state.saved == released_model.thresholds[preset]
    assert page.select_slider[0].value == "15%"
    assert "It flags from 14.9%" in page.caption[0].value
    assert any("nested estimate" in title.value for title in page.markdown)
    page.select_slider[0].set_value("22.5%").run()
    assert_counts_match_slider()
    assert (page.session_state.saved, page.button_group[0].value) == (0.225, None)


def test_icon_array_of_a_rare_event_has_the_counts_of_its_caption(released_model):
    point = blocks.get_curve_point(released_model.evidence, 0.5)
    evidence = replace(released_model.evidence, patient_count=10_000)
    block = blocks.make_threshold_blocks(evidence, point, "disease")[0]
    legend = [re.search(r"\d+", trace.name)[0] for trace in block.figure.data]
    assert block.title == "Per 1,000 patients"
    assert "catches {}, misses {} and flags {} ".format(*legend) in block.caption


def test_printed_risk_is_on_its_true_side_of_the_printed_threshold():
    rng = np.random.default_rng(0)
    for threshold in [0.225, 0.5, 0.001, 0.99995, *rng.random(100), *rng.random(50) / 50]:
        for offset in (-0.004, -3e-4, -1e-6, 0, 1e-6, 3e-4, 0.004):
            risk = float(np.clip(threshold + offset, 1e-4, 1 - 1e-4))
            formatter = RiskFormatter.from_risks(threshold, [risk])
            printed_threshold = parse_percent(formatter.format_exact(threshold))
            for text in (formatter.format_exact(risk), formatter.format_rounded(risk)):
                assert (parse_percent(text) >= printed_threshold) == (risk >= threshold)


@pytest.mark.parametrize(
    ("risk", "expected"), [(0.222, "22%"), (0.2249, "22%"), (0.225, "22.5%"), (0.61, "61%")]
)
def test_risk_gains_decimals_only_near_the_threshold(risk, expected):
    formatter = RiskFormatter.from_risks(0.225, [risk])
    assert (formatter.format_rounded(risk), formatter.format_exact(0.225)) == (expected, "22.5%")


@pytest.mark.parametrize("value", [-0.0, -1e-17, -1e-6, -4.9e-5, -5e-5, -4e-4, -0.004])
def test_no_formatter_prints_negative_zero(value):
    for formatter in (
        format_number,
        format_signed,
        format_precise_percent,
        number_formatting.format_percent,
        number_formatting.format_two_decimals,
        number_formatting.format_three_decimals,
    ):
        assert not re.fullmatch(r"[-−+][0.]+%?", formatter(value))
    assert (get_interval_sign(Estimate(-0.5, -1, value)) == 0) == (format_signed(value) == "0")


def make_comparison(scores):
    """`scores` maps a name to (AUC, log loss). Every paired interval is the difference ± 1.5."""

    def get_differences(name, other):
        differences = np.subtract(scores[name], scores[other]).tolist()
        estimates = [Estimate(value, value - 1.5, value + 1.5) for value in differences]
        return dict(zip(("auc", "log_loss"), estimates, strict=True))

    scores = {BASELINE_NAME: (0, 0)} | scores
    results = {name: ConfigResult({}, Curve([], []), 1, None, {}) for name in scores}
    for name, other in permutations(scores, 2):
        results[name].differences[other] = get_differences(name, other)
    return Comparison("table", 100, 5, results, {})


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ({"A": (1, 0), "B": (0, 1)}, "^A and B tie: .*; no pair did clearly better than the base"),
        ({"A": (1, 0), "B": (0, 0), "C": (0, 0)}, "^All 3 pairs tie"),
        ({"A": (0, 0), "B": (2, 0)}, "^B is better than A, with a higher AUC; B did clearly"),
        ({"A": (1, 0), "B": (0, -2)}, "^B is better than A, with a lower log loss;"),
        ({"A": (4, 0), "B": (2, 0), "C": (2, 0)}, "^A is better than every other pair; every pair"),
        ({"A": (2, 0), "B": (2, 0), "C": (0, 0)}, "^A and B tie for best"),
        ({"A": (2, 0), "B": (1, 0), "C": (0, 0)}, "^A and B tie for best"),
        ({"A": (2, 2), "B": (0, 0)}, "^No pair is better overall"),
        ({"A": (-2, 0)}, r"^Baseline .* is better than A, with a higher AUC\.$"),
        ({"A": (1, 0)}, "^A and Baseline .* tie"),
    ],
)
def test_comparison_sentence_follows_the_paired_intervals(scores, expected):
    assert re.search(expected, describe_comparison(make_comparison(scores)))


@pytest.mark.parametrize("rates", [[1.0], [0.0, 1.0], [0.8, 0.85]])
def test_trade_off_axes_hold_every_point_within_0_to_100_percent(rates):
    points = [
        ParetoPoint(params={}, sensitivity=rate, specificity=rate, is_selected=True)
        for rate in rates
    ]
    layout = plot_pareto_front(points).layout
    for low, high in (layout.xaxis.range, layout.yaxis.range):
        assert 0 <= low <= min(rates) <= max(rates) <= high <= 1


@pytest.mark.parametrize(
    ("patient_count", "parameter_count", "should_remove"),
    [(239, 3, False), (239, 8, False), (239, 9, True), (1000, 60, True), (15, 1, False)],
)
def test_sample_size_advice_is_to_remove_predictors_only_when_there_are_too_many(
    patient_count, parameter_count, should_remove
):
    size = assess_sample_size(patient_count, 0.45, parameter_count)
    assert not size.is_sufficient
    assert size.advice.startswith("Remove") == ("supports about" in size.message) == should_remove
    assert should_remove or f"{size.required_count - patient_count} more" in size.advice
