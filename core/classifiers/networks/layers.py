"""Layer operations, so that each architecture is defined once for NumPy and torch.

Every array holds a stack of networks on its first axis and the batch on its last:
(networks, features, batch), or (networks, channels, length, batch) for a sequence.
A layer is then one batched matrix product, however many networks there are.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from ...arrays import Floats, Ints, expit
from ..base import ModelArrays, Params

type Array = Any  # A NumPy array or a torch tensor.


class Layers:
    """Trained weights, applied with NumPy. Only `WeightInitializer` uses the size arguments."""

    xp: Any = np

    def __init__(self, weights: Mapping[str, Array], position: Ints, params: Params) -> None:
        self.weights = weights
        self.params = params
        self.length = int(position.max()) + 1
        self.position_matrix = self.constant(position == np.arange(self.length)[:, None])

    def weight(self, name: str, shape: tuple[int, ...], std: float, mean: float = 0) -> Array:
        return self.weights[name]

    def constant(self, values: Array) -> Array:
        return values.astype(np.float32)

    def affine(self, bias: Array, matrix: Array, x: Array) -> Array:
        return matrix @ x + bias

    def relu(self, x: Array) -> Array:
        return np.maximum(x, 0)

    def sigmoid(self, x: Array) -> Array:
        return expit(x)

    def softmax(self, x: Array, axis: int) -> Array:
        exponentials = np.exp(x - x.max(axis, keepdims=True))
        return exponentials / exponentials.sum(axis, keepdims=True)

    def lerp(self, start: Array, end: Array, fraction: Array) -> Array:
        return start + fraction * (end - start)

    def unstack(self, x: Array, axis: int) -> list[Array]:
        return list(np.moveaxis(x, axis, 0))

    def dropout(self, x: Array) -> Array:
        return x

    def unfold(self, x: Array, kernel: int, stride: int) -> Array:
        return make_unfold_matrix(x.shape[2], kernel, stride) @ x

    def join(self, *arrays: Array, axis: int = 1) -> Array:
        return self.xp.concatenate(arrays, axis=axis)

    def dense(self, name: str, x: Array, units: int, gain: float = 1.0) -> Array:
        """Applied at every position when `x` is a sequence."""
        network_count, inputs, *rest = x.shape
        matrix = self.weight(f"{name}.weight", (units, inputs), gain / inputs**0.5)
        bias = self.weight(f"{name}.bias", (units, 1), 0)
        if len(rest) == 1:
            return self.affine(bias, matrix, x)
        flat = self.affine(bias, matrix, x.reshape(network_count, inputs, -1))
        return flat.reshape(network_count, -1, *rest)

    def embed(self, x: Array, channels: int) -> Array:
        """From columns to a sequence: a predictor's one-hot columns share one position."""
        network_count, column_count, batch_size = x.shape
        std = (self.length / column_count) ** 0.5
        vectors = self.weight("embed.weight", (channels, 1, column_count), std)
        bias = self.weight("embed.bias", (channels * self.length, 1), 0.1)
        matrix = (vectors * self.position_matrix).reshape(network_count, -1, column_count)
        return self.affine(bias, matrix, x).reshape(network_count, channels, -1, batch_size)

    def convolve(self, name: str, x: Array, channels: int, kernel: int, stride: int = 1) -> Array:
        network_count, inputs, _, batch_size = x.shape
        if (kernel, stride) != (1, 1):
            windows = self.unfold(x, kernel, stride)
            x = windows.reshape(network_count, inputs * kernel, -1, batch_size)
        return self.dense(name, x, channels)

    def pool(self, x: Array) -> Array:
        """Maximum over three positions, stride two. The padding is zero, so `x` must be >= 0."""
        network_count, channels, _, batch_size = x.shape
        return self.unfold(x, 3, 2).reshape(network_count, channels, 3, -1, batch_size).max(axis=2)

    def log_odds(self, x: Array) -> Array:
        """The output layer, initialised near zero so that the initial risk is about 0.5."""
        return self.dense("output", x, 1, gain=0.1)[:, 0]

    def head(self, x: Array) -> Array:
        """Flattened, since pooling over positions would discard predictor identity."""
        flat = self.dropout(x.reshape(x.shape[0], -1, x.shape[-1]))
        return self.log_odds(self.relu(self.dense("head", flat, 32)))


class WeightInitializer(Layers):
    """Creates each weight on first access, so one forward pass initialises a network."""

    def __init__(self, position: Ints, params: Params, rng: np.random.Generator) -> None:
        self.arrays: ModelArrays = {}
        self.rng = rng
        super().__init__(self.arrays, position, params)

    def weight(self, name: str, shape: tuple[int, ...], std: float, mean: float = 0) -> Array:
        if name not in self.arrays:
            self.arrays[name] = self.rng.normal(mean, std, shape).astype(np.float32)
        return self.arrays[name][None]


@cache
def make_unfold_matrix(length: int, kernel: int, stride: int) -> Floats:
    """A 0/1 matrix (kernel × windows, length) that pads, strides and unfolds in one product."""
    indices = np.arange(kernel)[:, None] - kernel // 2 + np.arange(0, length, stride)
    return (indices.reshape(-1, 1) == np.arange(length)).astype(np.float32)
