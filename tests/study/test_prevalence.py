import json
from copy import replace

import numpy as np
import pandas as pd
import pytest

from core import RiskClassifier, RiskSwarmError, StudySpec, load_model, run_study
from core.arrays import expit
from core.cli.parser import main
from core.data import OutcomeSpec, build_cohort
from core.data.reader import convert_frame_to_table
from core.execution.parallel import ExecutionConfig
from core.model import TrainingSpec
from core.persistence.storage import serialize_model
from core.persistence.study_file import load_study
from core.reporting.blocks import get_preset_point, make_threshold_blocks
from core.reporting.renderers.html_report import render_report
from core.study import parse_prevalence
from core.study.hold_out import split_by_site, validate_on_held_out
from core.study.recovery import export_study
from core.validation.external import validate_externally
from tests.support.report_text import extract_report_content

SPEC = StudySpec(
    outcome=OutcomeSpec("group", ("case",)), training=TrainingSpec(classifier="logistic", budget=40)
)


@pytest.fixture(scope="module")
def population():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(40_000, 3)).round(3), columns=["m0", "m1", "age"])
    is_case = rng.random(len(frame)) < expit(-3.3 + frame.m0 + 0.5 * frame.m1)
    return frame.assign(group=np.where(is_case, "case", "control"))


@pytest.fixture(scope="module")
def prevalence(population):
    return round(float((population.group == "case").mean()), 4)


@pytest.fixture(scope="module")
def sample(population):
    return population.groupby("group").head(500)


@pytest.fixture(scope="module")
def model(sample, prevalence):
    spec = replace(SPEC, outcome=replace(SPEC.outcome, prevalence=prevalence))
    study = run_study(sample, spec, execution=ExecutionConfig(jobs=1))
    return load_model(serialize_model(study.model))


def test_risks_intervals_and_thresholds_refer_to_the_population(model, population, prevalence):
    patients = population[-2000:]
    assessed, true_risk = model.assess(patients), expit(-3.3 + patients.m0 + 0.5 * patients.m1)
    assert assessed.risk.mean() == pytest.approx(true_risk.mean(), rel=0.1)
    assert (assessed.risk_high - assessed.risk_low).mean() < 0.08
    assert ((assessed.risk_low <= true_risk) & (true_risk <= assessed.risk_high)).mean() > 0.75
    assert model.average_risk == prevalence
    assert model.threshold == pytest.approx(prevalence, rel=0.4)
    assert model.profiles[0].median == pytest.approx(0, abs=0.15)
    without_m0 = model.risk(patients.assign(m0=np.nan)).mean()
    assert without_m0 == pytest.approx(true_risk.mean(), rel=0.2)


def test_validation_refers_to_the_population_but_counts_patients(model, population):
    evidence = model.evidence
    expected = validate_externally(model, convert_frame_to_table(population[-20_000:], "all"))
    for name, tolerance in (("precision", 0.2), ("brier", 0.1), ("observed_to_expected", 0.15)):
        for metrics in (evidence.metrics, evidence.baseline_metrics):
            assert metrics[name].estimate == pytest.approx(
                expected.evidence.metrics[name].estimate, rel=tolerance
            )
    benefits = [
        np.interp(0.05, e.net_benefit.x, e.net_benefit.y) for e in (evidence, expected.evidence)
    ]
    assert benefits[0] == pytest.approx(benefits[1], abs=0.006)
    assert max(evidence.net_benefit.high) <= evidence.event_rate + 1e-4
    precision = evidence.metrics["precision"]
    assert precision.low < expected.evidence.metrics["precision"].estimate < precision.high
    assert precision.high - precision.low < 0.06
    confusion = evidence.presets["balanced"]
    assert (evidence.patient_count, evidence.event_count) == (1000, 500)
    assert confusion.true_positives + confusion.false_negatives == 500
    assert confusion.false_positives + confusion.true_negatives == 500
    assert all(type(count) is int for count in evidence.by_threshold.true_positives)
    assert sum(evidence.risk_histogram.event_counts) == 500
    assert sum(group.event_count for group in evidence.subgroups[0].groups) == 500
    point = get_preset_point(evidence, model.thresholds, "balanced")
    assert "6 have" in make_threshold_blocks(evidence, point, "it")[0].caption


def test_case_control_validation_cohort_is_weighted(model, population, prevalence):
    table = convert_frame_to_table(population.groupby("group").tail(400), "other")
    unweighted, weighted = (
        validate_externally(model, table, prevalence=p) for p in (None, prevalence)
    )
    assert "case_control" in [finding.kind for finding in unweighted.findings]
    assert "case_control" not in [finding.kind for finding in weighted.findings]
    evidence = weighted.evidence
    assert evidence.metrics["observed_to_expected"].estimate == pytest.approx(1, abs=0.15)
    assert evidence.event_count == 400


def test_hold_out_validation_uses_the_stated_prevalence(model, sample):
    table = convert_frame_to_table(sample.assign(site=np.resize(["A", "B"], len(sample))), "sites")
    split = split_by_site(build_cohort(table, SPEC.to_cohort_spec()), "site", ["B"])
    _, validation = validate_on_held_out(split, model.config, execution=ExecutionConfig(jobs=1))
    assert validation.evidence.event_rate == model.average_risk
    assert validation.evidence.metrics["observed_to_expected"].estimate == pytest.approx(1, abs=0.2)


def test_report_and_study_file_state_the_prevalence(model, prevalence):
    text = " ".join(extract_report_content(render_report(model))["lines"])
    assert f"a population in which {100 * prevalence:g}% have the event" in text
    assert "prior correction" in text
    assert load_study(export_study(model).encode()).outcome.prevalence == prevalence


def test_classifier_takes_a_prevalence(model, sample, prevalence):
    x, y = sample.drop(columns="group"), sample.group == "case"
    estimator = RiskClassifier(classifier="logistic", budget=40, prevalence=prevalence).fit(x, y)
    assert estimator.predict_proba(x)[:, 1] == pytest.approx(model.risk(x))
    assert estimator.thresholds_ == pytest.approx(model.thresholds)
    with pytest.raises(RiskSwarmError, match="prevalence is 6"):
        RiskClassifier(prevalence=6).fit(x, y)


def test_command_asks_for_the_prevalence_and_accepts_either_answer(sample, tmp_path, capsys):
    sample.to_csv(tmp_path / "table.csv", index=False)
    command = ["train", str(tmp_path / "table.csv"), "--outcome=group", "--event=case", "--json"]
    command += ["--classifier=logistic", "--selector=none", "--jobs=1"]
    assert main(command) == 2
    assert "--prevalence sample" in capsys.readouterr().err
    for answer, expected in (("sample", None), ("6%", 0.06)):
        assert main([*command, "--prevalence", answer]) == 0
        assert json.loads(capsys.readouterr().out).get("prevalence") == expected


@pytest.mark.parametrize("text", ["0", "1", "6", "-0.1", "nan", "inf", "many", "", "100%"])
def test_invalid_prevalence_is_rejected(text):
    with pytest.raises(RiskSwarmError, match="The prevalence is"):
        parse_prevalence(text)
