from copy import replace
from pathlib import Path

import numpy as np
import pytest

from core.cli.parser import main
from core.data.cohort import build_cohort
from core.data.dataset import Dataset
from core.data.examples import load_example, read_example_bytes
from core.data.target import make_target
from core.errors import RiskSwarmError
from core.evidence.discrimination import compute_auc
from core.execution.events import FINAL_FOLD, discard_event
from core.execution.parallel import ExecutionConfig
from core.model.study_spec import TrainingSpec
from core.replication import demonstrations, results, run
from core.replication.datasets import DATASET_LABELS, load_datasets
from core.replication.papers import PAPERS
from core.replication.protocols import (
    NonNestedCrossValidation,
    RandomSplit,
    Resubstitution,
    TenFoldCrossValidation,
    make_random_test_mask,
)
from core.replication.results import get_default_results, load_replication
from core.replication.trials import TRIALS
from core.reporting.renderers.replication_markdown import IN_SAMPLE_MARK, render_markdown
from core.study.recipes import RECIPES, build_training_config
from core.training.tuning import tune_hyperparameters
from core.validation.nested import validate_nested


@pytest.fixture(scope="module")
def cleveland():
    return build_cohort(*load_example("cleveland"))


@pytest.fixture
def quick_trials(monkeypatch):
    quick = [trial for trial in TRIALS if trial.method.variant in ("k-NN, hybrid", "k-NN, untuned")]
    monkeypatch.setattr(run, "TRIALS", quick)
    monkeypatch.setattr(run, "DEMONSTRATIONS", [demonstrations.demonstrate_filter_leakage])
    return quick


@pytest.mark.parametrize("recipe", PAPERS)
def test_each_published_recipe_validates_on_cleveland(cleveland, recipe):
    config = build_training_config(TrainingSpec(recipe, tuning_budget=10))
    predictions = validate_nested(cleveland, config, execution=ExecutionConfig(jobs=1)).predictions
    assert 0.86 <= compute_auc(predictions.target, predictions.risk) < 0.93


def test_every_published_recipe_has_a_paper_and_lists_its_default_first():
    assert set(PAPERS) == set(RECIPES) - {"recommended"}
    for recipe in PAPERS:
        first = next(trial.method for trial in TRIALS if trial.method.recipe == recipe)
        assert (first.dataset, first.classifier) == ("cleveland", RECIPES[recipe].classifiers[0])
        assert first.tuner in (None, RECIPES[recipe].tuners[0])


def test_hgsapso_covers_six_datasets_four_classifiers_and_four_tuners():
    methods = [trial.method for trial in TRIALS if trial.method.recipe == "hgsapso"]
    assert len({(item.dataset, item.classifier, item.tuner) for item in methods}) == 6 * 4 * 4


def test_only_non_held_out_protocols_exceed_chance_on_noise():
    rng = np.random.default_rng(0)
    noise = Dataset(
        rng.normal(size=(300, 6)),
        make_target(np.arange(300) % 2),
        np.arange(300),
        np.zeros(6, bool),
    )
    config = build_training_config(
        TrainingSpec(selector="none", classifier="forest", params={"trees": 20})
    )
    for protocol in (
        RandomSplit("", run_count=3),
        TenFoldCrossValidation(""),
        Resubstitution(""),
        NonNestedCrossValidation(""),
    ):
        accuracy = np.mean(protocol.measure_accuracies(noise, list("abcdef"), config))
        assert (accuracy < 0.6) == protocol.is_held_out(config)


def test_non_nested_protocol_reports_the_best_tuning_score(cleveland):
    config, dataset = (
        build_training_config(TrainingSpec("hgsapso", classifier="knn", budget=40)),
        cleveland.dataset,
    )
    tuning = tune_hyperparameters(
        dataset,
        replace(config, inner_fold_count=10),
        np.random.default_rng(0),
        discard_event,
        FINAL_FOLD,
    )
    [best] = [item for item in tuning.trade_offs if item.is_selected]
    expected = (139 * best.sensitivity + 164 * best.specificity) / 303
    assert NonNestedCrossValidation("").measure_accuracies(dataset, cleveland.names, config) == [
        pytest.approx(expected)
    ]
    assert not NonNestedCrossValidation("").is_held_out(config)


@pytest.mark.parametrize(("train_fraction", "test_count"), [(0.8, 61), (0.7, 91), (90 / 303, 213)])
def test_random_split_has_the_published_size_and_is_stratified(
    cleveland, train_fraction, test_count
):
    test_mask = make_random_test_mask(cleveland.dataset, train_fraction, np.random.default_rng(0))
    assert test_mask.sum() == test_count
    assert cleveland.target.labels[test_mask].mean() == pytest.approx(139 / 303, abs=0.02)


@pytest.mark.parametrize("demonstrate", demonstrations.DEMONSTRATIONS)
def test_each_demonstration_inflates_the_unbiased_accuracy(cleveland, demonstrate, monkeypatch):
    monkeypatch.setattr(demonstrations, "SPLIT_COUNT", 100)
    demonstration = demonstrate(cleveland.dataset, np.random.default_rng(1))
    assert 0.76 < demonstration.unbiased_accuracy < 0.88
    assert demonstration.biased_accuracy > demonstration.unbiased_accuracy + 0.05


def test_the_command_stores_what_it_prints(quick_trials, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(results, "RESULTS_PATH", tmp_path / "table.json")
    assert main(["replicate", "--jobs", "1", "--store", str(results.RESULTS_PATH)]) == 0
    stored, stdout = load_replication.__wrapped__(), capsys.readouterr().out
    assert stdout == render_markdown(stored)
    assert list(stored.datasets) == ["cleveland", "hepatitis", "wisconsin"]
    assert "`ilpd.csv` was not supplied" in stdout
    for result in stored.results:
        assert result.nested.auc.low < result.nested.auc.estimate < result.nested.auc.high
        assert result.protocol_is_held_out == ("untuned" in result.variant)
    assert f"{IN_SAMPLE_MARK} (10 folds)" in stdout


def test_results_are_independent_of_the_published_claim(quick_trials, monkeypatch):
    def run_with_claim(claim):
        monkeypatch.setattr(run, "TRIALS", [replace(quick_trials[0], claim=claim)])
        [result] = run.run_replication("hgsapso", execution=ExecutionConfig(jobs=1)).results
        return replace(result, claim="")

    assert run_with_claim("99") == run_with_claim("51")


def test_six_datasets_have_the_expected_row_and_event_counts(real_data):
    cohorts = load_datasets(list(DATASET_LABELS), real_data)
    assert {key: (item.row_count, item.event_count) for key, item in cohorts.items()} == {
        "cleveland": (303, 139),
        "kidney": (400, 250),
        "diabetes": (768, 268),
        "hepatitis": (155, 32),
        "wisconsin": (699, 241),
        "liver": (583, 416),
    }


def test_invalid_recipe_directory_or_file_is_rejected_before_training(tmp_path):
    with pytest.raises(RiskSwarmError, match="no published recipe 'recommended'"):
        run.run_replication("recommended")
    with pytest.raises(RiskSwarmError, match="There is no folder"):
        run.run_replication(None, tmp_path / "absent")
    with pytest.raises(RiskSwarmError, match="holds none of UCI's files"):
        run.run_replication(None, tmp_path)
    (tmp_path / "ilpd.csv").write_bytes(read_example_bytes("hepatitis"))
    with pytest.raises(RiskSwarmError, match="does not hold the table 'Indian liver patients'"):
        run.run_replication(None, tmp_path)


def test_stored_results_are_complete_and_match_the_manual():
    stored = load_replication()
    assert [(item.dataset, item.variant, item.claim) for item in stored.results] == [
        (trial.method.dataset, trial.method.variant, trial.claim) for trial in TRIALS
    ]
    assert stored.selection_budget == build_training_config(TrainingSpec()).budget
    assert len(stored.demonstrations) == 4
    assert all(result.nested.auc.estimate >= 0.86 for result in get_default_results(stored))
    manual = Path(__file__).parents[2] / "docs/replication.md"
    assert manual.read_text(encoding="utf-8") == render_markdown(stored)
