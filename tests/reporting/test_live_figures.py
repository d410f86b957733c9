from copy import replace

import pytest

from core.classifiers.base import EpochMetrics
from core.evidence.results import Curve, Estimate
from core.execution.events import FINAL_FOLD, FoldValidated, NetworkEpoch
from core.model.development_history import BestCandidate, ConvergenceTrace, SwarmFrame, SwarmHistory
from core.reporting.figures.live import plot_held_out_roc, plot_learning_curves
from core.reporting.figures.search import (
    plot_best_costs,
    plot_population_convergence,
    summarize_population,
)
from core.reporting.search_replay import MAX_ROWS, make_replay


def make_history(costs_by_frame):
    """One frame per 20 evaluations. The best cost is that of the first member."""
    frames = [
        SwarmFrame(
            20 * number,
            [(index, None, cost, "80") for index, cost in enumerate(costs)],
            BestCandidate(costs[0], "80"),
        )
        for number, costs in enumerate(costs_by_frame, 1)
    ]
    return SwarmHistory([0], [], frames)


def test_folds_with_different_costs_share_one_scale():
    histories = [[1, 5, 6], [1, 2, 3]], [[30, 70, 80], [30, 40, 50]], [[0, 1, 2]]
    folds = [summarize_population(make_history(costs)) for costs in histories]
    assert folds[0].scaled_costs == pytest.approx(folds[1].scaled_costs)
    # The third fold is still running.
    figure = plot_population_convergence(folds, 100)
    _, band, median, best = figure.data
    assert (median.x[0], median.y[0], median.x[-1], median.y[-1]) == (20, 1, 40, 0.5)
    assert min(band.y) < 0.5 < 1 < max(band.y)
    assert set(best.y) == {0}


@pytest.mark.parametrize("costs", [[2.0], [0.3, 0.3, 0.3]])
def test_population_without_spread_is_drawn_at_the_best(costs):
    figure = plot_population_convergence([summarize_population(make_history([costs]))], 20)
    assert (figure.data[2].mode, figure.data[2].y) == ("markers", (0,))


def test_model_without_a_recorded_population_shows_best_costs():
    traces = [ConvergenceTrace(fold, "select", [20, 40], [0.6, 0.4]) for fold in (0, FINAL_FOLD)]
    curves = [(trace.name, trace.y) for trace in plot_best_costs(traces, 40).data]
    assert curves == [("Fold 1", (0.6, 0.4)), ("Final model", (0.6, 0.4))]


def test_replay_of_a_screened_table_names_the_best_subset_and_shows_it_first():
    frame = SwarmFrame(20, [], BestCandidate(0.1, "400001"))
    swarm = SwarmHistory(list(range(1000, 1024)), [], [frame])
    titles = [f"gene {index}" for index in range(2000)]
    replay = make_replay(ConvergenceTrace(0, "select", [20], [0.1], swarm), titles, (0, 1))
    assert replay["frames"][0][2]["names"] == ["gene 1001", "gene 1023"]
    assert replay["rows"][:3] == [(1, "gene 1001"), (23, "gene 1023"), (0, "gene 1000")]
    assert replay["hiddenRowCount"] == 24 - MAX_ROWS


def test_roc_has_an_interval_and_the_baseline_once_both_outcomes_are_seen():
    roc = Curve([0, 0.2, 1], [0, 0.8, 1], [0, 0.6, 1], [0, 0.9, 1])
    auc = Estimate(0.8, 0.7, 0.9)
    fold = FoldValidated(0, 50, auc, roc, auc, Curve([0, 0.2, 1], [0, 0.7, 1]))
    _, band, model, baseline = plot_held_out_roc([fold]).data
    assert (band.y[1], model.y[1], baseline.y[1], baseline.name) == (0.6, 0.8, 0.7, "Baseline")
    assert len(plot_held_out_roc([replace(fold, auc=Estimate(None, None, None))]).data) == 1


def test_interleaved_folds_have_separate_learning_curves():
    events = [
        NetworkEpoch(fold, EpochMetrics(epoch, fold + epoch / 10, 9.0, 0.8, 0.7))
        for epoch in (1, 2)
        for fold in (0, 1)
    ]
    assert plot_learning_curves(events, "loss").data[0].y == (0.1, 0.2, None, 1.1, 1.2, None)
    assert set(plot_learning_curves(events, "accuracy").data[1].y) == {0.7, None}
