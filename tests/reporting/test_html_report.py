import html
import math
import re
from copy import replace

import pytest

from core.data.cohort import build_cohort
from core.data.examples import load_example
from core.execution.parallel import ExecutionConfig
from core.model.config import ClinicalTest
from core.model.study_spec import TrainingSpec
from core.persistence.storage import load_model, serialize_model
from core.reporting.equation import make_equation_block
from core.reporting.model_blocks import make_diagnostic_blocks, make_panel_blocks
from core.reporting.renderers.html_report import render_report
from core.study.recipes import build_training_config
from core.study.run import run_cohort_study
from core.validation.external import validate_externally
from core.validation.recalibration import recalibrate_model


@pytest.fixture(scope="module")
def cohort():
    return build_cohort(*load_example("cleveland"))


def train_model(
    cohort,
    recipe="recommended",
    selector="pso",
    classifier="logistic",
    forced_features=(),
    **settings,
):
    config = build_training_config(
        TrainingSpec(recipe, selector, classifier, budget=60, **settings), forced_features
    )
    return run_cohort_study(cohort, config, execution=ExecutionConfig(jobs=1)).model


@pytest.fixture(scope="module")
def model(cohort):
    return train_model(cohort, seed=7, outer_fold_count=4, forced_features=("age",))


def render_report_text(model):
    page = render_report(model)
    body = page[page.index("<body>") : page.index("<script>")]
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", body)).split())


def test_report_states_training_config(cohort, model):
    text = render_report_text(replace(model, configuration_count=6))
    auc = model.evidence.metrics["auc"]
    for expected in (
        "stratified 4-fold nested",
        "(Particle swarm) tried 60 sets",
        "Always included: age",
        "Seed 7",
        "Configurations tried on this cohort 6",
        "Rows analysed 303 With the event 139",
        "Sex: Male 206 (68%)",
        "not a certified medical device",
        f"{auc.estimate:.3f} ({auc.low:.3f} to {auc.high:.3f})",
        cohort.table.sha256,
    ):
        assert expected in text
    assert "after seeing" not in text
    assert "picked by hand" not in text.lower()


def test_report_is_identical_after_serialization_round_trip(model):
    assert render_report(load_model(serialize_model(model))) == render_report(model)


def test_report_discloses_post_hoc_panel_size_and_threshold(cohort):
    text = render_report_text(replace(train_model(cohort, panel_size=3), threshold=0.3))
    assert "The size of this panel (3 predictors) was picked after seeing" in text
    assert "flags a risk of 30% or more. This threshold was picked by hand" in text


def test_recalibrated_model_report_describes_recalibration_cohort(model):
    hungary = validate_externally(model, load_example("hungary")[0])
    text = render_report_text(recalibrate_model(hungary))
    assert "was then recalibrated to 294 rows with 106 events" in text
    assert "294 patients, 106 with the event" in text
    assert "nested" not in text
    assert "Baseline" not in text


def test_tripod_checklist_has_52_items_with_author_items_blank(model):
    rows = re.findall(r"<td>(\d+[a-g]?)</td>(.*?)</tr>", render_report(model), re.DOTALL)
    blank = {number for number, cells in rows if 'class="blank"' in cells}
    assert len(dict(rows)) == 52
    assert blank >= {"1", "6b", "17", "18a", "25"}
    assert not blank & {"11", "13", "23a"}


@pytest.mark.parametrize("recipe", ["recommended", "fshdl-hddc"])
def test_printed_equation_reproduces_model_risks(cohort, recipe):
    model = train_model(cohort, recipe, "none")
    block = make_equation_block(model)
    assert ("s(z) = z / √(1 + (z / 4)²)" in block.caption) == (recipe == "recommended")
    functions = {"ln": math.log, "s": lambda z: z / math.sqrt(1 + (z / 4) ** 2), "Constant": 1}
    patients = cohort.table.to_frame().dropna().head(20).reset_index(drop=True)
    assert "Term if unknown" not in block.rows[0]

    def evaluate_term(row, patient):
        text = row["Term"]
        for column in model.predictors:
            value = patient[column.name]
            text = text.replace(f"[{column.title}]", str(column.get_value_label(value)))
        if indicator := re.fullmatch(r"1 if (.+) is (.+), else 0", text):
            return indicator[1] == indicator[2]
        return eval(text.replace("−", "-"), functions)

    linear_predictors = [
        sum(float(r["Coefficient"].replace("−", "-")) * evaluate_term(r, row) for r in block.rows)
        for _, row in patients.iterrows()
    ]
    risks = [1 / (1 + math.exp(-log_odds)) for log_odds in linear_predictors]
    assert risks == pytest.approx(list(model.risk(patients)), abs=1e-4)


def test_panel_chart_uses_cost_axis_when_tests_have_costs(cohort):
    model = train_model(cohort, clinical_tests=(ClinicalTest("Scan", 300, ("thal", "ca")),))
    [block] = make_panel_blocks(model)
    points = block.figure.data[-1]
    assert block.figure.layout.xaxis.title.text == "Cost of the tests, at most (log scale)"
    assert (points.customdata[-1], block.figure.layout.xaxis.ticktext[-1]) == (311, "311")


def test_three_objective_tuning_plots_pareto_front(cohort):
    model = train_model(cohort, "hgsapso", None, "knn")
    [block] = make_diagnostic_blocks(model)
    plotted = {point for trace in block.figure.data for point in zip(trace.x, trace.y, strict=True)}
    assert plotted == {
        (point.specificity, point.sensitivity) for point in model.development.pareto_front
    }
    assert "This model has no short equation" in render_report_text(model)
