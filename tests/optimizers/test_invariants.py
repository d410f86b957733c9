"""The defining invariants of each optimisation algorithm."""

import numpy as np
import pytest

from core.optimizers.base import Search, partition_round_robin, together
from core.optimizers.bfo import BacterialForaging, compute_swarming_cost
from core.optimizers.eho import ElephantHerding
from core.optimizers.eo_ssa import SquirrelSearch, reflect_positions, sample_glide_distances
from core.optimizers.gsa import compute_acceleration, compute_masses
from core.optimizers.hgsapso import GravitationalSwarm
from core.optimizers.pso import ParticleSwarm
from core.optimizers.sflo import FrogLeaping


def make_search(dimensions, best=0.5, start=()):
    binary, start = np.zeros(dimensions, dtype=bool), np.reshape(start, (-1, dimensions))
    return Search(np.random.default_rng(0), 1000, binary, start, np.full(dimensions, best))


def send_costs(steps, responses):
    """Send one of `responses` per request. Returns the generator's requests and result."""
    requests = [next(steps).copy()]
    for response in responses:
        try:
            requests.append(steps.send(np.array(response, dtype=float, ndmin=1)).copy())
        except StopIteration as stop:
            return requests, stop.value
    return requests, None


def test_together_batches_requests_and_routes_responses():
    def run_member(*sizes):
        responses = []
        for size in sizes:
            responses += list((yield np.zeros((size, 1))))
        return responses

    requests, results = send_costs(together([run_member(1, 2), run_member(2)]), [[1, 2, 3], [4, 5]])
    assert [len(request) for request in requests] == [3, 2]
    assert results == [[1, 4, 5], [2, 3]]


def test_groups_partition_the_population_in_rank_order():
    groups = partition_round_robin(np.array([5.0, 1, 4, 2, 3, 0, 6]), 3)
    assert [group.tolist() for group in groups] == [[5, 4, 6], [1, 2], [3, 0]]


def test_pso_particle_at_global_best_with_zero_velocity_is_stationary():
    steps = ParticleSwarm(size=2).run(make_search(3, start=[0.5] * 3))
    requests, _ = send_costs(steps, [[0, 1]] * 10)
    assert all((request[0] == 0.5).all() for request in requests)
    assert not np.array_equal(requests[0][1], requests[1][1])


@pytest.mark.parametrize(("later_cost", "returns"), [(1, True), (-1, False)])
def test_pso_personal_best_updates_only_on_improvement(later_cost, returns):
    optimizer = ParticleSwarm(size=1, initial_inertia=0, final_inertia=0)
    search = make_search(1, best=0.9, start=[0.1])
    steps = optimizer.run(search)
    (_, moved), _ = send_costs(steps, [0])
    search.best = moved[0]  # Only the personal-best term is now non-zero.
    assert (steps.send(np.array([later_cost])) < moved).all() == returns


def test_pso_velocity_is_clipped_to_max_speed():
    requests, _ = send_costs(ParticleSwarm().run(make_search(5, best=1)), [np.arange(20)] * 5)
    assert np.abs(np.diff(requests, axis=0)).max() == pytest.approx(0.2)


def test_gsa_masses_are_normalised_margins_over_worst_cost():
    assert compute_masses(np.array([1.0, 2, 3])) == pytest.approx([2 / 3, 1 / 3, 0])
    assert compute_masses(np.full(4, 7.0)) == pytest.approx([0.25] * 4)


def test_gsa_acceleration_is_bounded_and_directed_at_best_agent():
    rng = np.random.default_rng(0)
    positions, costs = rng.random((20, 6)), rng.random(20)
    assert np.linalg.norm(compute_acceleration(positions, costs, 20, rng), axis=1).max() <= 1
    towards_heaviest = np.sign(positions[costs.argmin()] - positions)
    assert np.array_equal(np.sign(compute_acceleration(positions, costs, 1, rng)), towards_heaviest)


def test_hgsapso_with_zero_gravity_steps_towards_global_best():
    (before, after), _ = send_costs(
        GravitationalSwarm(gravity=0).run(make_search(6)), [np.arange(20)]
    )
    assert np.array_equal(np.sign(after - before), np.sign(0.5 - before))


@pytest.mark.parametrize("responses", [[0.5], [3, 0.5], [3, 4, 9]])
def test_sflo_updates_only_worst_member_until_first_improvement(responses):
    positions = np.array([[0.2, 0.2], [0.4, 0.4], [0.3, 0.3]])
    steps = FrogLeaping(local_steps=1).run_local_search(
        make_search(2, best=1), positions.copy(), np.array([1.0, 3, 2])
    )
    requests, (moved, costs) = send_costs(steps, responses)
    assert len(requests) == len(responses)
    assert np.array_equal(moved, [positions[0], requests[-1][0], positions[2]])
    assert costs.tolist() == [1, responses[-1], 2]
    assert (requests[0] < positions[1]).all()  # First towards the local best,
    assert all((request > positions[1]).all() for request in requests[1:2])  # then the global best.


@pytest.mark.parametrize(
    ("responses", "step_count"), [([11], 1), ([9, 8, 8], 3), ([9, 8, 7, 6, 5, 4, 3], 5)]
)
def test_bfo_swim_continues_while_improving_without_backtracking(responses, step_count):
    steps = BacterialForaging().run_swim(
        make_search(1), 0, np.zeros(1), 10.0, np.array([0.1]), lambda cell: 0.0
    )
    _, (cell, cost, _) = send_costs(steps, responses)
    assert cell == pytest.approx([0.1 * step_count])
    assert cost == responses[step_count - 1]


def test_bfo_tumble_length_equals_step_size():
    cells = np.full((10, 6), 0.5)
    tumbled = next(BacterialForaging().run_chemotaxis(make_search(6), cells, np.zeros(10)))
    assert np.linalg.norm(tumbled - cells, axis=1) == pytest.approx([0.1] * 10)


def test_bfo_reproduction_duplicates_best_half():
    optimizer = BacterialForaging(size=4, chemotaxis_steps=1, max_swims=0, step_size=0)
    requests, _ = send_costs(optimizer.run(make_search(2)), [[3, 1, 4, 2]] * 2)
    assert np.array_equal(requests[2], requests[0][[1, 3, 1, 3]])


def test_bfo_swarming_cost_is_lowest_at_intermediate_distance():
    coincident, near, far = (
        compute_swarming_cost(np.zeros((1, 1)), 1, np.array([distance]))
        for distance in (0, 0.015, 1)
    )
    assert near < min(coincident, far)


def test_ssa_glide_distances_have_published_range():
    distances = sample_glide_distances(5000, np.random.default_rng(0))
    assert (distances.min(), distances.max()) == pytest.approx((0.5, 1.111), abs=2e-3)


def test_ssa_positions_are_reflected_at_bounds():
    assert reflect_positions(np.array([-0.2, 0.3, 1.25, 2.5])) == pytest.approx(
        [0.2, 0.3, 0.75, 0.5]
    )


@pytest.mark.parametrize("optimizer", [SquirrelSearch(), SquirrelSearch().published()])
def test_ssa_opposites_lie_within_population_bounds(optimizer):
    population = np.random.default_rng(1).uniform(0.6, 0.9, (20, 50))
    opposites = optimizer.sample_opposites(make_search(50), population)
    assert (population.min(axis=0) <= opposites).all()
    assert (opposites <= population.max(axis=0)).all()


def test_ssa_preserves_best_position():
    optimizer = SquirrelSearch(
        size=2, acorn_count=1, elite_count=1, predator_probability=0, gliding_constant=1
    )
    steps = optimizer.run(make_search(2, start=[0.3, 0.3]))
    requests, _ = send_costs(steps, [[0, 1]] + [1] * 60)
    assert requests[-1][0] == pytest.approx([0.3, 0.3], abs=1e-6)


def test_eho_preserves_best_position():
    optimizer = ElephantHerding(size=3, clan_count=1, elite_count=1, beta=0, noise_std=0.01)
    requests, _ = send_costs(
        optimizer.run(make_search(2, start=[0.3, 0.3])), [[0, 1, 1]] + [[1, 1, 1]] * 200
    )
    matriarchs = np.array([request[0] for request in requests])
    assert np.abs(matriarchs - 0.3).max() < 0.05  # Without elitism the drift is about 0.14.


@pytest.mark.parametrize(
    ("optimizer", "fraction"), [(ElephantHerding(), 0.5), (ElephantHerding().published(), 0.75)]
)
def test_eho_separation_is_unbiased_only_when_corrected(optimizer, fraction):
    separated = optimizer.move_clan(make_search(4000), np.zeros((5, 4000)))[-1]
    assert np.mean(separated > 0.5) == pytest.approx(fraction, abs=0.03)
