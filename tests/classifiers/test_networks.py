import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from core.classifiers import get_classifier
from core.classifiers.base import DesignMatrix, Split
from core.classifiers.networks import training
from core.classifiers.networks.layers import Layers
from core.classifiers.networks.torch_layers import TorchLayers, to_tensor
from core.classifiers.networks.training_data import MAX_SEQUENCE_LENGTH, prepare_training_data
from core.classifiers.scaling import apply_scaler
from core.data.target import make_target
from core.errors import RiskSwarmError

NETWORKS = ["aegru", "acnn-lstm", "cnn", "resnet", "inception-resnet"]


def make_design(row_count, column_count, seed=0, feature_indices=None, noise=0.0):
    rng = np.random.default_rng(seed)
    x = rng.random((row_count, column_count))
    y = (x[:, 0] + noise * rng.normal(size=row_count) > 0.5).astype(np.intp)
    return DesignMatrix(
        x,
        make_target(y),
        np.arange(row_count),
        np.arange(column_count) if feature_indices is None else np.array(feature_indices),
    )


@pytest.fixture(params=NETWORKS)
def network(request):
    return get_classifier(request.param)


@pytest.fixture
def fast_network(network, monkeypatch):
    monkeypatch.setattr(type(network), "epochs", 3)
    return network


def test_network_learns_threshold_on_one_predictor(network):
    state = network.fit(make_design(200, 1), network.defaults, 0)
    test = make_design(500, 1, seed=1)
    assert np.mean((network.score(state, test.x) > 0) == test.y) >= 0.9


@pytest.mark.parametrize("column_count", [1, 2, 3, 7, 50])
def test_numpy_matches_torch_and_single_row_has_gradients(fast_network, column_count):
    design = make_design(30, column_count)
    state = fast_network.fit(design, fast_network.defaults, 0)
    fast_network.check(state, column_count)
    weights = {name: to_tensor(array)[None].requires_grad_() for name, array in state.items()}
    layers = TorchLayers(weights, state["position"], fast_network.defaults)
    x = to_tensor(apply_scaler(state, design.x).T[None])
    expected = fast_network.forward(layers, x)[0].detach().cpu()
    np.testing.assert_allclose(fast_network.score(state, design.x), expected, rtol=1e-3, atol=1e-6)
    fast_network.forward(layers, x[..., :1]).sum().backward()
    assert weights["output.bias"].grad.item() == 1
    assert all(
        weight.grad.isfinite().all() for weight in weights.values() if weight.grad is not None
    )


@pytest.mark.parametrize(("kernel", "stride"), [(1, 2), (3, 1), (3, 2), (7, 1)])
def test_convolution_matches_torch_conv1d(kernel, stride):
    rng = np.random.default_rng(0)
    x, matrix, bias = (rng.normal(size=shape) for shape in [(3, 6, 4), (5, 3, kernel), (5,)])
    weights = {"c.weight": matrix.reshape(1, 5, -1), "c.bias": bias.reshape(1, 5, 1)}
    actual = Layers(weights, np.arange(6), {}).convolve("c", x[None], 5, kernel, stride)[0]
    tensors = map(torch.tensor, (x.transpose(2, 0, 1), matrix, bias))
    expected = torch.nn.functional.conv1d(*tensors, stride, kernel // 2).permute(1, 2, 0)
    np.testing.assert_allclose(actual, expected)


def test_stacked_scores_match_serial_scores(fast_network):
    rng = np.random.default_rng(0)
    candidates = [
        {k: dimension.decode(rng.random()) for k, dimension in fast_network.space.items()}
        for _ in "abcd"
    ]
    masks = np.ones((4, 6), dtype=bool)
    masks[3, 2:] = False
    splits = [Split(make_design(60, 6, seed), make_design(20 + seed, 6, 9)) for seed in (0, 1)]
    score = fast_network.scorer(splits, 0)
    batched = score(masks, candidates)
    serial = np.vstack([score(masks[[n]], [candidates[n]]) for n in range(4)])
    np.testing.assert_allclose(batched, serial, atol=1e-4)
    assert not np.allclose(batched[0], batched[1], atol=1e-4)
    state = fast_network.fit(splits[1].train.take_columns(masks[3]), candidates[3], 0)
    fit_scores = fast_network.score(state, splits[1].test.x[:, masks[3]])
    np.testing.assert_allclose(batched[3, 20:], fit_scores, atol=1e-4)


def test_training_stops_early_and_keeps_the_best_epoch():
    network, design, epochs = get_classifier("cnn"), make_design(140, 20, noise=3), []
    params = {**network.defaults, "weight_decay": 0}
    state = network.fit(design, params, 0, epochs.append)
    best = min(epochs, key=lambda epoch: epoch.validation_loss)
    assert [epoch.number for epoch in epochs] == list(
        range(1, best.number + training.EARLY_STOPPING_EPOCHS + 1)
    )
    validation = design.take_rows(prepare_training_data(design, params, 0).validation)
    scores = network.score(state, validation.x)
    loss = np.logaddexp(0, scores * (1 - 2 * validation.y)).mean()
    assert loss == pytest.approx(best.validation_loss, abs=1e-5)
    assert np.mean((scores > 0) == validation.y) == pytest.approx(best.validation_accuracy)


def test_early_stopping_split_keeps_groups_disjoint():
    design = make_design(70, 2).take_rows(np.repeat(np.arange(70), 3))
    data = prepare_training_data(design, {}, 0)
    assert len(data.validation) == 30
    assert not set(design.groups[data.training]) & set(design.groups[data.validation])
    assert set(design.y[data.validation]) == {0, 1}


def test_one_hot_columns_share_a_position_and_sequence_length_is_capped():
    one_hot = prepare_training_data(make_design(20, 5, feature_indices=[0, 3, 3, 3, 7]), {}, 0)
    assert one_hot.position.tolist() == [0, 1, 1, 1, 2]
    wide = prepare_training_data(make_design(20, 2000), {}, 0)
    assert set(wide.position) == set(range(MAX_SEQUENCE_LENGTH))


def test_attention_weights_are_positive_and_sum_to_one():
    network, design = (
        get_classifier("acnn-lstm"),
        make_design(60, 5, feature_indices=[0, 1, 1, 1, 2]),
    )
    attention = network.compute_diagnostics(network.fit(design, network.defaults, 0), design)[
        "attention"
    ]
    assert attention.shape == (60, 5)
    assert (attention > 0).all()
    np.testing.assert_allclose(attention.sum(axis=1), 1, atol=1e-5)


def test_check_rejects_corrupt_state(fast_network):
    state = fast_network.fit(make_design(30, 3), fast_network.defaults, 0)
    corruptions = [
        {"position": np.array([0, 1, 10**9])},
        {"position": np.array([0.0, 1.0, 2.0])},
        {"output.weight": state["output.weight"][:, 1:]},
        {"output.bias": np.array([[np.nan]])},
        {"sizes": np.array([1e9, 1.0])},
    ]
    for corruption in corruptions:
        with pytest.raises(RiskSwarmError, match="damaged"):
            fast_network.check(state | corruption, 3)


def test_scoring_saved_networks_and_grids_requires_only_numpy(tmp_path):
    names = ["ann", "grid-svm", "grid-ann", *NETWORKS]
    for name in names:
        classifier = get_classifier(name)
        np.savez(tmp_path / name, **classifier.fit(make_design(30, 3), classifier.defaults, 0))
    script = f"""
import sys, numpy as np
from core.classifiers import get_classifier
for name in {names}:
    state = dict(np.load(f"{{sys.argv[1]}}/{{name}}.npz"))
    get_classifier(name).check(state, 3)
    assert np.isfinite(get_classifier(name).score(state, np.full((1, 3), 1e30))).all()
assert not {{"torch", "sklearn", "scipy", "numba"}} & set(sys.modules)
"""
    root = Path(__file__).parents[2]
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True, cwd=root)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
def test_cuda_training_matches_cpu_training(fast_network, monkeypatch):
    design = make_design(100, 5)
    cuda_scores = fast_network.score(fast_network.fit(design, fast_network.defaults, 0), design.x)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    cpu_scores = fast_network.score(fast_network.fit(design, fast_network.defaults, 0), design.x)
    np.testing.assert_allclose(cuda_scores, cpu_scores, atol=1e-2)
