"""An autoencoder whose latent code is the input sequence of a gated recurrent unit."""

from collections.abc import Sequence
from math import ceil

from ..base import ModelArrays
from ..space import Choice, Linear
from .layers import Array, Layers, WeightInitializer
from .network import Network
from .training_data import NetworkTrainingData
lazy from .training import train_networks

HIDDEN_UNITS = 32
MAX_CODE_LENGTH = 12
PRETRAINING_EPOCHS = 10


class Aegru(Network):
    name = "aegru"
    label = "Autoencoder with GRU"
    summary = "A deep network that condenses the predictors, then reads the summary in order."
    defaults = {**Network.defaults, "weight_decay": 1.0, "units": 12, "code_ratio": 0.75}
    space = {**Network.space, "units": Choice((4, 8, 12, 16)), "code_ratio": Linear(0.25, 1)}
    sizes = {"units": 256, "code_ratio": 1}
    tuning_budget = 60

    def build(self, initializer: WeightInitializer, x: Array) -> None:
        self.reconstruct(initializer, x)
        self.forward(initializer, x)

    def pretrain(
        self, datasets: Sequence[NetworkTrainingData], networks: list[ModelArrays], seed: int
    ) -> list[ModelArrays]:
        epochs = PRETRAINING_EPOCHS
        return train_networks(self.reconstruct, datasets, networks, epochs, seed, reconstruct=True)

    def encode(self, layers: Layers, x: Array) -> Array:
        length = ceil(layers.params["code_ratio"] * min(layers.length, MAX_CODE_LENGTH))
        hidden = layers.relu(layers.dense("encoder", x, HIDDEN_UNITS))
        return layers.xp.tanh(layers.dense("code", hidden, length))

    def reconstruct(self, layers: Layers, x: Array) -> Array:
        hidden = layers.relu(layers.dense("decoder", self.encode(layers, x), HIDDEN_UNITS))
        return layers.dense("copy", hidden, x.shape[1])

    def forward(self, layers: Layers, x: Array) -> Array:
        code = self.encode(layers, x)
        network_count, _, batch_size = code.shape
        size = ceil(layers.params["units"])
        # The first axis of each weight is (reset gate, update gate, candidate state).
        kernel = layers.weight("gru.input", (3, size, 1), 1)
        bias = layers.weight("gru.bias", (3, size, 1), 0)
        recurrent = layers.weight("gru.recurrent", (3, size, size), size**-0.5)
        units = recurrent.shape[-1]
        recurrent = recurrent.reshape(network_count, -1, units)
        kernel = kernel.reshape(network_count, 1, -1, 1)
        bias = bias.reshape(network_count, 1, -1, 1)
        # In a stack, a shorter code is zero-padded; padded steps must not update the state.
        step_masks = (layers.weight("code.weight", (), 0) != 0).any(-1)[..., None, None]
        state = layers.xp.zeros_like(kernel[:, 0, :units] * code[:, :1])
        inputs = layers.unstack(kernel * code[:, :, None] + bias, 1)
        for projected, mask in zip(inputs, layers.unstack(step_masks, 1), strict=True):
            shape = (network_count, 3, units, batch_size)
            x_reset, x_update, x_new = layers.unstack(projected.reshape(shape), 1)
            reset, update, new = layers.unstack((recurrent @ state).reshape(shape), 1)
            candidate = layers.xp.tanh(x_new + layers.sigmoid(x_reset + reset) * new)
            state = layers.lerp(state, candidate, layers.sigmoid(x_update + update) * mask)
        return layers.log_odds(layers.dropout(state))
