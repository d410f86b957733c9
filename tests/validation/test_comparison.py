import pytest

from core.data.cohort import build_cohort
from core.data.examples import load_example
from core.errors import RiskSwarmError
from core.evidence.results import BASELINE_NAME
from core.execution.events import Progress
from core.execution.parallel import ExecutionConfig
from core.model.study_spec import TrainingSpec
from core.study.recipes import build_training_config
from core.study.run import run_cohort_study
from core.validation.comparison import compare_configs

CONFIGS = {
    "swarm": build_training_config(TrainingSpec(selector="pso", classifier="logistic", budget=100)),
    "bayes": build_training_config(TrainingSpec(selector="none", classifier="naive-bayes")),
    "bayes again": build_training_config(TrainingSpec(selector="none", classifier="naive-bayes")),
}


@pytest.fixture(scope="module")
def cohort():
    return build_cohort(*load_example("cleveland"))


@pytest.fixture(scope="module")
def comparison_run(cohort):
    events = []
    return compare_configs(cohort, CONFIGS, events.append, ExecutionConfig(jobs=1)), events


def test_comparison_metrics_match_a_standalone_study(cohort, comparison_run):
    standalone = run_cohort_study(
        cohort, CONFIGS["swarm"], execution=ExecutionConfig(jobs=1)
    ).model.evidence
    results = comparison_run[0].results
    assert results["swarm"].metrics == standalone.metrics
    assert results[BASELINE_NAME].metrics == standalone.baseline_metrics
    assert results["swarm"].differences[BASELINE_NAME] == standalone.baseline.differences


def test_identical_configs_have_zero_paired_difference(comparison_run):
    difference = comparison_run[0].results["bayes"].differences["bayes again"]["auc"]
    assert (difference.low, difference.high) == (0, 0)


def test_convergence_curve_requires_a_selector_and_is_non_increasing(comparison_run):
    curves = comparison_run[0].convergence
    assert curves["bayes"].x == []
    assert curves["swarm"].x[-1] == 100
    assert curves["swarm"].y == sorted(curves["swarm"].y, reverse=True)


def test_progress_increases_monotonically_to_one(comparison_run):
    fractions = [
        round(event.fraction, 9) for event in comparison_run[1] if isinstance(event, Progress)
    ]
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1


def test_too_many_configs_are_rejected(cohort):
    with pytest.raises(RiskSwarmError, match="between 1 and 10 pairs, not 11"):
        compare_configs(cohort, {str(index): CONFIGS["bayes"] for index in range(11)})
