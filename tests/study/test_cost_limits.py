from copy import replace

import numpy as np
import pandas as pd
import pytest

from core import RiskClassifier, RiskSwarmError, StudySpec, run_study
from core.arrays import expit
from core.data import OutcomeSpec, build_cohort, load_example
from core.execution.parallel import ExecutionConfig
from core.model import ClinicalTest, TrainingSpec
from core.reporting.renderers.html_report import render_report
from core.study import build_training_config, compute_total_cost
from core.training.development import develop_model
from core.training.subset_constraints import SubsetConstraints
from tests.support.report_text import extract_report_content

PRICES = {"m0": 5, "m1": 5, "m2": 60, "m3": 5, "scan": 900}
TESTS = tuple(ClinicalTest(name, price, (name,)) for name, price in PRICES.items())


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(600, 4))).add_prefix("m")
    frame["scan"] = frame.m0 + rng.normal(0, 0.15, len(frame))
    risk = expit(-1 + 1.2 * frame.scan + 0.7 * frame.m1 + 0.6 * frame.m2)
    return frame.assign(died=(rng.random(len(frame)) < risk).astype(int))


def train_model(frame, **settings):
    training = TrainingSpec(classifier="logistic", budget=100, clinical_tests=TESTS)
    spec = StudySpec(outcome=OutcomeSpec("died", ("1",)), training=replace(training, **settings))
    return run_study(frame, spec, execution=ExecutionConfig(jobs=1))


def test_costs_give_a_cheaper_panel_that_is_no_longer():
    cohort = build_cohort(*load_example("cleveland"))

    def select_names(*tests):
        config = build_training_config(TrainingSpec(clinical_tests=tests))
        indices = develop_model(cohort.dataset, cohort.names, config, 0).selected_indices
        return {cohort.names[index] for index in indices}

    unpriced = select_names()
    priced = select_names(
        ClinicalTest("age", 0, ("age",)),
        ClinicalTest("Blood panel", 7.5, ("chol", "fbs")),
        ClinicalTest("thal", 120, ("thal",)),
    )
    assert len(priced) <= len(unpriced)
    assert "thal" in unpriced - select_names(ClinicalTest("thal", 10_000, ("thal",)))


def test_an_unused_expensive_test_does_not_hide_other_prices(frame):
    x, costs = frame.drop(columns="died"), PRICES | {"m3": 1e9}
    estimator = RiskClassifier(classifier="logistic", budget=100, costs=costs).fit(x, frame.died)
    assert estimator.selected_features_ == ["m0", "m1", "m2"]
    assert estimator.set_params(max_cost=10).fit(x, frame.died).selected_features_ == ["m0", "m1"]


def test_a_useful_expensive_test_is_kept_if_the_limit_allows_it(frame):
    estimator = RiskClassifier(classifier="logistic", budget=100, costs=PRICES | {"m2": 3000})
    x = frame.drop(columns="died")
    assert "m2" not in estimator.fit(x, frame.died).selected_features_
    assert "m2" in estimator.set_params(max_cost=3010).fit(x, frame.died).selected_features_


def test_cost_limit_holds_in_every_fold_and_panel(frame):
    model = train_model(frame, max_cost=20).model
    assert compute_total_cost(model) <= 20
    for names in model.development.selected_by_fold:
        assert {"m0", "m1"} <= set(names) <= {"m0", "m1", "m3"}
    assert [panel.max_cost for panel in model.evidence.panels] == [5, 10, 15]
    text = " ".join(extract_report_content(render_report(model))["lines"])
    assert f"cost {compute_total_cost(model):g} per patient, within the limit of 20" in text


def test_panel_cost_reproduces_its_point_on_the_curve(frame):
    panels = train_model(frame).model.evidence.panels
    assert [panel.max_cost for panel in panels] == [5, 10, 15, 75, 975]
    assert all(panel.cost <= panel.max_cost for panel in panels)
    assert panels[3].auc.estimate > panels[1].auc.estimate > panels[0].auc.estimate
    model = train_model(frame, panel_cost=10).model
    assert [column.name for column in model.predictors] == ["m0", "m1"]
    assert model.evidence.metrics["auc"].estimate == pytest.approx(panels[1].auc.estimate)
    assert "The cost of this panel (up to 10) was picked after" in " ".join(
        extract_report_content(render_report(model))["lines"]
    )


@pytest.mark.parametrize("forced", [(), ("b",)])
@pytest.mark.parametrize("max_features", [None, 2])
def test_every_decoded_subset_satisfies_the_constraints(forced, max_features):
    tests = [ClinicalTest("Panel", 0.2, ("a", "b")), ClinicalTest("c", 0.1, ("c",))]
    tests += [ClinicalTest("d", 0, ("d",)), ClinicalTest("e", 0.25, ("e",))]
    training = TrainingSpec(clinical_tests=tuple(tests), max_cost=0.3, max_features=max_features)
    constraints = SubsetConstraints.from_config(build_training_config(training, forced), "abcdef")
    masks = constraints.decode(np.random.default_rng(0).random((500, 6)))
    assert constraints.compute_costs(masks).max() == pytest.approx(0.3)
    assert set(masks.sum(axis=1)) == set(range(1, (max_features or 4) + 1))
    assert masks[:, constraints.is_forced].all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_cost": 4}, "cheapest test costs 5"),
        ({"max_cost": -1}, "zero or more"),
        ({"max_cost": 20, "clinical_tests": ()}, "needs the costs"),
        ({"max_cost": 20, "selector": "none"}, "needs a selector"),
    ],
)
def test_unsatisfiable_cost_limit_is_rejected(frame, settings, message):
    with pytest.raises(RiskSwarmError, match=message):
        train_model(frame, **settings)
