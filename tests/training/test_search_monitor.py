import msgspec
import numpy as np
import pytest

from core.model.development_history import ConvergenceTrace
from core.optimizers import OPTIMIZERS
from core.optimizers.driver import minimise
from core.training.search_monitor import MAX_MOVES, SearchMonitor, collect_traces

HIDDEN_MASK = np.arange(12) % 3 == 0


def compute_costs(positions):
    return ((positions > 0.5) != HIDDEN_MASK).mean(axis=1)


def decode_mask(encoded):
    return np.unpackbits(np.frombuffer(bytes.fromhex(encoded), np.uint8))[None, :12]


def run_search(name, budget, cost=compute_costs, **kwargs):
    rng, binary = np.random.default_rng(0), np.ones(12, dtype=bool)
    return minimise(OPTIMIZERS[name], cost, 12, budget, rng, binary=binary, **kwargs)


def record_search(name, budget=300, cost=compute_costs):
    events = []
    monitor = SearchMonitor(
        events.append, 0, "select", OPTIMIZERS[name], range(12), lambda x: np.packbits(x > 0.5, 1)
    )
    result = run_search(name, budget, cost, on_population=monitor.record_population)
    assert collect_traces(events) == [monitor.convergence]
    return result, monitor.convergence


def count_moves(trace):
    return [sum(update[1] is None for update in frame.updates) for frame in trace.swarm.frames]


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_history_matches_the_search_and_does_not_change_it(name):
    result, trace = record_search(name)
    assert np.array_equal(result.position, run_search(name, 300).position)
    members = {}
    for frame in trace.swarm.frames:
        previous = members.copy()
        for index, source, cost, position in frame.updates:
            assert cost == pytest.approx(compute_costs(decode_mask(position))[0], abs=1e-5)
            assert source is None or previous[source] == position
            members[index] = position
    assert len(members) == sum(size for _, size in trace.swarm.groups)
    best = [frame.best for frame in trace.swarm.frames if frame.best][-1]
    assert np.array_equal(decode_mask(best.position)[0], result.position > 0.5)
    assert trace.swarm.frames[-1].evaluation_count == 300


def test_one_frog_per_group_moves_while_most_particles_do():
    _, frogs = record_search("sflo")
    assert max(count_moves(frogs)[1:]) == len(frogs.swarm.groups) == 4
    assert np.median(count_moves(record_search("pso")[1])) > 15


@pytest.mark.parametrize("name", ["pso", "sflo"])
def test_history_size_is_bounded_for_a_large_budget(name):
    assert sum(count_moves(record_search(name, 5 * MAX_MOVES)[1])) < 1.1 * MAX_MOVES


@pytest.mark.parametrize("budget", [1, 50])
def test_history_of_failed_candidates_survives_encoding(budget):
    _, trace = record_search("sflo", budget, lambda positions: np.full(len(positions), np.nan))
    assert msgspec.json.decode(msgspec.json.encode(trace), type=ConvergenceTrace) == trace
