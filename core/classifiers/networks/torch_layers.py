"""The torch backend of `Layers`, which provides gradients for training."""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from .layers import Array, Layers, make_unfold_matrix


def get_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def to_tensor(values: Array) -> Tensor:
    return torch.as_tensor(np.asarray(values, dtype=np.float32), device=get_device())


@cache
def _make_unfold_tensor(length: int, kernel: int, stride: int, device: torch.device) -> Tensor:
    return torch.tensor(make_unfold_matrix(length, kernel, stride), device=device)


class TorchLayers(Layers):
    xp = torch
    # Set while training: each network's dropout rate (networks, 1, 1), and this step's seed.
    noise: tuple[Tensor, tuple[int, int]] | None = None

    def constant(self, values: Array) -> Array:
        return to_tensor(values)

    def affine(self, bias: Array, matrix: Array, x: Array) -> Array:
        return torch.baddbmm(bias, matrix, x)

    def relu(self, x: Array) -> Array:
        return torch.relu(x)

    def sigmoid(self, x: Array) -> Array:
        return torch.sigmoid(x)

    def softmax(self, x: Array, axis: int) -> Array:
        return torch.softmax(x, axis)

    def lerp(self, start: Array, end: Array, fraction: Array) -> Array:
        return torch.lerp(start, end, fraction)

    def unstack(self, x: Array, axis: int) -> list[Array]:
        return list(x.unbind(axis))

    def jitter(self, x: Array, std: float) -> Array:
        """Add Gaussian input noise while training, to limit overfitting on small datasets."""
        if self.noise is None:
            return x
        rng = np.random.default_rng((*self.noise[1], 1))
        return x + to_tensor(std * rng.standard_normal(x.shape[1:], dtype=np.float32))

    def dropout(self, x: Array) -> Array:
        if self.noise is None:
            return x
        rate, seed = self.noise
        # The stack shares one draw, so a network's result is independent of the others.
        draw = to_tensor(np.random.default_rng(seed).random(x.shape[1:], dtype=np.float32))
        return x * ((draw - rate).ceil_() / (1 - rate))

    def pool(self, x: Array) -> Array:
        # With the batch axis as channels, `max_pool2d` is much faster than `amax`.
        network_count, channels, length, batch_size = x.shape
        image = x.reshape(-1, length, 1, batch_size).permute(0, 3, 1, 2)
        pooled = torch.nn.functional.max_pool2d(image, (3, 1), (2, 1), (1, 0))
        return pooled.permute(0, 2, 3, 1).reshape(network_count, channels, -1, batch_size)

    def unfold(self, x: Array, kernel: int, stride: int) -> Array:
        network_count, channels, length, batch_size = x.shape
        matrix = _make_unfold_tensor(length, kernel, stride, x.device)
        stacked = matrix.expand(network_count * channels, -1, -1)
        return torch.bmm(stacked, x.reshape(-1, length, batch_size))
