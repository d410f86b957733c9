"""The training loop for a stack of networks, with per-network data, params and early stopping."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from ...arrays import Ints
from ..base import EpochCallback, EpochMetrics, ModelArrays
from .layers import Array, Layers
from .torch_layers import TorchLayers, get_device, to_tensor
from .training_data import NetworkTrainingData

EARLY_STOPPING_EPOCHS = 8  # Epochs without a lower validation loss.
MIN_BATCH_SIZE, MAX_BATCH_SIZE = 32, 256
MAX_EPOCH_STEPS = 16
EMA_RATE = 0.15  # Update rate of the weights' moving average, which is validated and saved.
INPUT_NOISE_STD = 0.5  # Noise on the standardised inputs.
REFERENCE_ROWS = 200  # Weight decay and jitter are set for this row count, and shrink above it.

type Forward = Callable[[Layers, Array], Array]


@dataclass
class _OptimizerState:
    """The networks still in training. Each field has one row per network."""

    indices: Tensor
    weights: Tensor
    averaged: Tensor
    gradient_mean: Tensor
    gradient_square: Tensor
    learning_rate: Tensor
    decay: Tensor
    dropout: Tensor

    def take_networks(self, mask: Tensor) -> _OptimizerState:
        return _OptimizerState(*(field[mask] for field in vars(self).values()))

    def step(self, gradient: Tensor, step_count: int) -> None:
        """AdamW with the gradient's norm capped at 1. torch.optim has one rate for a tensor."""
        gradient /= torch.linalg.vector_norm(gradient, dim=1, keepdim=True).clamp_(min=1)
        self.gradient_mean.lerp_(gradient, 0.1)
        self.gradient_square.lerp_(gradient.square_(), 0.01)
        # The floor also avoids slow subnormal arithmetic on weights with zero gradient.
        scale = self.gradient_square.clamp_(min=1e-16).rsqrt().mul_(self.gradient_mean)
        bias_correction = (1 - 0.99**step_count) ** 0.5 / (1 - 0.9**step_count)
        self.weights.mul_(1 - self.learning_rate * self.decay)
        self.weights.addcmul_(scale, self.learning_rate, value=-bias_correction)
        self.averaged.lerp_(self.weights, EMA_RATE)


class _WeightPacker:
    """Packs each network's weights into one row. Smaller networks are padded with zeros.

    A padded unit has no input and no output, so its gradients are zero and it stays unused.
    """

    def __init__(self, networks: Sequence[ModelArrays]) -> None:
        self.shapes = {
            name: np.max([network[name].shape for network in networks], axis=0).tolist()
            for name in networks[0]
        }
        self.sizes = [int(np.prod(shape)) for shape in self.shapes.values()]

    def get_views(self, packed: Tensor) -> dict[str, Tensor]:
        segments = zip(self.shapes.items(), torch.split(packed, self.sizes, dim=1), strict=True)
        return {name: segment.view(-1, *shape) for (name, shape), segment in segments}

    def pack(self, networks: Sequence[ModelArrays]) -> Tensor:
        packed = torch.zeros(len(networks), sum(self.sizes))
        for name, view in self.get_views(packed).items():
            for slot, network in zip(view.numpy(), networks, strict=True):
                slot[_make_slices(network[name])] = network[name]
        return packed.to(get_device())

    def unpack(self, packed: Tensor, templates: Sequence[ModelArrays]) -> list[ModelArrays]:
        views = {name: view.numpy() for name, view in self.get_views(packed.cpu()).items()}
        return [
            {name: views[name][index][_make_slices(template[name])].copy() for name in template}
            for index, template in enumerate(templates)
        ]


def _make_slices(weight: Array) -> tuple[slice, ...]:
    """The index of `weight` in its zero-padded slot."""
    return tuple(map(slice, weight.shape))


class _BatchLoader:
    """All networks' rows in one tensor on the device, addressed by (networks, batch) indices."""

    def __init__(self, datasets: Sequence[NetworkTrainingData], seed: int) -> None:
        self.x = to_tensor(np.concatenate([data.x for data in datasets]))
        self.y = to_tensor(np.concatenate([data.target.is_event for data in datasets]))
        starts = np.cumsum([0] + [len(data.target) for data in datasets])
        self.training = [starts[n] + data.training for n, data in enumerate(datasets)]
        validation = [starts[n] + data.validation for n, data in enumerate(datasets)]
        max_length = max(map(len, validation))
        self.validation = self._to_indices([np.resize(rows, max_length) for rows in validation])
        weights = np.concatenate([data.target.sample_weight for data in datasets])
        fractions = [weights[rows] / weights[rows].sum() for rows in validation]
        padded = [np.pad(values, (0, max_length - len(values))) for values in fractions]
        self.validation_weights = to_tensor(padded)
        max_total_weight = max(weights[rows].sum() for rows in self.training)
        for rows in self.training:
            weights[rows] /= weights[rows].mean()
        self.training_weights = to_tensor(weights)
        self.rngs = [np.random.default_rng(seed) for _ in datasets]
        max_rows = max(map(len, self.training))
        self.regularisation_scale = min(1.0, REFERENCE_ROWS / float(max_total_weight))
        self.batch_size = int(np.clip(max_rows // MAX_EPOCH_STEPS, MIN_BATCH_SIZE, MAX_BATCH_SIZE))
        self.step_count = min(-(-max_rows // self.batch_size), MAX_EPOCH_STEPS)

    def sample_batches(self, network_indices: Tensor) -> Tensor:
        """(steps, networks, batch); a network with fewer rows repeats some of them."""
        shape = (self.step_count, self.batch_size)
        orders = [self.rngs[n].permutation(self.training[n]) for n in network_indices.tolist()]
        return self._to_indices([np.resize(order, shape) for order in orders]).transpose(0, 1)

    def take_rows(self, indices: Tensor) -> tuple[Tensor, Tensor]:
        return self.x[indices].transpose(1, 2), self.y[indices]

    @staticmethod
    def _to_indices(rows: list[Ints]) -> Tensor:
        return torch.as_tensor(np.array(rows), device=get_device())


@contextmanager
def _use_one_thread() -> Iterator[None]:
    """Floating-point sums depend on the thread count, which would make fits irreproducible."""
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(thread_count)


@_use_one_thread()
def train_networks(
    forward: Forward,
    datasets: Sequence[NetworkTrainingData],
    networks: Sequence[ModelArrays],
    epochs: int,
    seed: int,
    *,
    reconstruct: bool = False,
    on_epoch: EpochCallback = None,
) -> list[ModelArrays]:
    """Train each network on its dataset; return its weights from the best validation epoch.

    `forward` gives log-odds, or with `reconstruct` a reconstruction under squared-error loss.
    `on_epoch` reports the first network only.
    """
    packer, loader = _WeightPacker(networks), _BatchLoader(datasets, seed)
    layers = TorchLayers({}, datasets[0].position, datasets[0].params)
    best = packer.pack(networks)
    settings = (
        to_tensor([[data.params[name]] for data in datasets])
        for name in ("learning_rate", "weight_decay", "dropout")
    )
    all_indices = torch.arange(len(datasets), device=get_device())
    stack = _OptimizerState(all_indices, best.clone(), best.clone(), best * 0, best * 0, *settings)
    stack.decay *= loader.regularisation_scale
    best_loss = torch.full_like(best[:, 0], torch.inf)
    best_epoch = torch.zeros_like(all_indices)

    def evaluate_batch(weights: Tensor, indices: Tensor) -> tuple[Tensor, Tensor]:
        """Each row's loss, and whether it was classified correctly."""
        x, y = loader.take_rows(indices)
        layers.weights = packer.get_views(weights)
        noise_std = INPUT_NOISE_STD * loader.regularisation_scale**0.5
        output = forward(layers, layers.jitter(x, noise_std))
        if reconstruct:
            return (output - x).square().mean(dim=1), torch.zeros_like(y)
        return binary_cross_entropy_with_logits(output, y, reduction="none"), (output > 0) == y

    step = 0
    for epoch in range(1, epochs + 1):
        history = []
        for indices in loader.sample_batches(stack.indices):
            step += 1
            layers.noise = stack.dropout[..., None], (seed, step)
            weights = stack.weights.detach().requires_grad_()
            loss, correct = evaluate_batch(weights, indices)
            sample_weight = loader.training_weights[indices]
            mean_loss = (loss * sample_weight).sum() / loader.batch_size
            [gradient] = torch.autograd.grad(mean_loss, weights)
            stack.step(gradient, step)
            if on_epoch:
                fractions = sample_weight[0] / sample_weight[0].sum()
                history.append([(metric[0] * fractions).sum().item() for metric in (loss, correct)])
        layers.noise = None
        results = evaluate_batch(stack.averaged, loader.validation[stack.indices])
        sample_weight = loader.validation_weights[stack.indices]
        loss, correct = ((metric * sample_weight).sum(dim=1) for metric in results)
        if on_epoch and stack.indices[0] == 0:
            training_loss, accuracy = np.mean(history, axis=0).tolist()
            accuracies = min(accuracy, 1), min(correct[0].item(), 1)
            on_epoch(EpochMetrics(epoch, training_loss, loss[0].item(), *accuracies))
        is_improved = loss < best_loss[stack.indices]
        improved = stack.indices[is_improved]
        best[improved], best_loss[improved] = stack.averaged[is_improved], loss[is_improved]
        best_epoch[improved] = epoch
        active = epoch - best_epoch[stack.indices] < EARLY_STOPPING_EPOCHS
        if not active.any():
            break
        if not active.all():
            stack = stack.take_networks(active)
    return packer.unpack(best, networks)
