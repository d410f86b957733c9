"""Contract tests for every registered optimiser."""

import numpy as np
import pytest

from core.errors import RiskSwarmError
from core.optimizers import OPTIMIZERS
from core.optimizers.driver import minimise

METAHEURISTICS = [name for name in OPTIMIZERS if name != "random"]


def make_sphere(centre):
    return lambda positions: np.square(positions - centre).sum(axis=1)


def record_search(optimizer, cost, dimensions, budget, seed=0, **options):
    """The result, and every position that was evaluated."""
    batches = []

    def record_cost(positions):
        batches.append(positions.copy())
        return cost(positions)

    rng = np.random.default_rng(seed)
    best = minimise(optimizer, record_cost, dimensions, budget, rng, **options)
    return best, np.concatenate(batches)


def passes_shifted_optimum_test(optimizer, tolerance):
    """The shifted-optimum test, after Kudela (2022)."""
    medians = [
        np.median(
            [
                record_search(optimizer, make_sphere(centre), 5, 1000, seed)[0].cost
                for seed in range(20)
            ]
        )
        for centre in (0.1, 0.5, 0.9)
    ]
    return max(medians) < tolerance and max(medians) <= 10 * max(min(medians), 1e-6)


def measure_active_fraction(optimizer, binary):
    noise = np.random.default_rng(99)
    options = {"binary": np.full(30, binary)}
    runs = [
        record_search(optimizer, lambda x: noise.random(len(x)), 30, 400, seed, **options)[1][-200:]
        for seed in range(50)
    ]
    return np.mean(np.array(runs) > 0.5)


@pytest.mark.parametrize("name", METAHEURISTICS)
def test_optimum_is_found_near_bounds_and_at_centre(name):
    assert passes_shifted_optimum_test(OPTIMIZERS[name], 2e-2 if name == "bfo" else 1e-3)


@pytest.mark.parametrize("name", ["gsa", "sflo", "eho"])
def test_published_variant_fails_shifted_optimum_test(name):
    assert not passes_shifted_optimum_test(OPTIMIZERS[name].published(), 1e-3)


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("name", METAHEURISTICS)
def test_random_costs_activate_half_the_coordinates(name, binary):
    assert 0.45 <= measure_active_fraction(OPTIMIZERS[name], binary) <= 0.55


@pytest.mark.parametrize("name", ["eo-ssa", "eho"])
def test_published_variant_is_biased_under_random_costs(name):
    assert measure_active_fraction(OPTIMIZERS[name].published(), binary=True) < 0.45


@pytest.mark.parametrize("name", METAHEURISTICS)
def test_mask_recovery_outperforms_random_search(name):
    def count_bit_errors(optimizer, seed):
        target = np.random.default_rng(100 + seed).random(40) < 0.3
        cost = lambda positions: ((positions > 0.5) != target).sum(axis=1)  # noqa: E731
        return record_search(optimizer, cost, 40, 1000, seed, binary=np.ones(40, dtype=bool))[
            0
        ].cost

    mean_errors = np.mean([count_bit_errors(OPTIMIZERS[name], seed) for seed in range(5)])
    assert mean_errors < 0.6 * np.mean(
        [count_bit_errors(OPTIMIZERS["random"], seed) for seed in range(5)]
    )


@pytest.mark.parametrize("name", OPTIMIZERS)
@pytest.mark.parametrize(("dimensions", "budget"), [(1, 1), (1, 203), (7, 13), (7, 203)])
def test_search_uses_exact_budget_within_bounds_and_returns_best(name, dimensions, budget):
    cost, binary = make_sphere(0.95), np.arange(dimensions) % 2 == 1
    best, evaluated = record_search(OPTIMIZERS[name], cost, dimensions, budget, binary=binary)
    assert evaluated.shape == (budget, dimensions)
    assert ((evaluated >= 0) & (evaluated <= 1)).all()
    assert best.cost == cost(evaluated).min()
    assert np.array_equal(best.position, evaluated[cost(evaluated).argmin()])


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_search_is_deterministic_given_seed(name):
    first, repeated, other = (
        record_search(OPTIMIZERS[name], make_sphere(0.3), 4, 150, s)[1] for s in (1, 1, 2)
    )
    assert np.array_equal(first, repeated)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_starting_positions_are_evaluated_first(name):
    start = np.array([[0.3, 0.3], [0.9, 0.1]])
    best, evaluated = record_search(OPTIMIZERS[name], make_sphere(0.3), 2, 60, start=start)
    assert np.array_equal(evaluated[:2], start)
    assert best.cost == 0


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_failed_candidate_ranks_below_any_finite_cost(name):
    def cost(positions):
        return np.where(positions[:, 0] < 0.5, np.nan, 5 + positions[:, 0])

    best, evaluated = record_search(OPTIMIZERS[name], cost, 2, 200)
    assert np.isfinite(evaluated).all()
    assert best.position[0] >= 0.5
    assert best.cost == 5 + best.position[0]


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_search_terminates_when_all_candidates_fail(name):
    best, evaluated = record_search(OPTIMIZERS[name], lambda x: np.full(len(x), np.nan), 3, 100)
    assert np.isfinite(evaluated).all()
    assert np.array_equal(best.position, evaluated[0])
    assert best.cost == 2


def test_progress_is_reported_after_every_batch():
    steps = []
    best, _ = record_search(
        OPTIMIZERS["pso"], make_sphere(0.5), 3, 50, on_step=lambda *s: steps.append(s)
    )
    evaluations, costs, positions = zip(*steps, strict=True)
    assert evaluations == (20, 40, 50)
    assert costs[0] >= costs[1] >= costs[2] == best.cost
    assert [len(batch) for batch in positions] == [20, 20, 10]


def test_zero_budget_is_rejected():
    with pytest.raises(RiskSwarmError, match="at least 1"):
        record_search(OPTIMIZERS["pso"], make_sphere(0.5), 3, 0)
