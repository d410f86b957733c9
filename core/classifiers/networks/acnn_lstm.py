"""Parallel convolution and LSTM branches, pooled by attention (after Prabhakar and Won, 2021)."""

import numpy as np

from ...arrays import Floats
from ..base import DesignMatrix, ModelArrays
from .layers import Array, Layers
from .network import Network

KERNEL_SIZES = (1, 3, 5, 7)  # One branch each.
EMBEDDING_SIZE = 4
UNITS = 4


class AcnnLstm(Network):
    name = "acnn-lstm"
    label = "Attention CNN-LSTM"
    summary = "A deep network that learns which predictors to attend to for each patient."

    def forward(self, layers: Layers, x: Array) -> Array:
        features, attention = self._compute_attention(layers, x)
        pooled = (features * attention).sum(2)
        return layers.head(pooled.reshape(len(x), -1, x.shape[-1]))

    def compute_diagnostics(self, state: ModelArrays, design: DesignMatrix) -> dict[str, Floats]:
        """Attention averaged over the branches; columns at one position share it equally."""

        def average_attention(layers: Layers, x: Array) -> Array:
            return self._compute_attention(layers, x)[1].mean(0)

        position = state["position"]
        by_position = self.apply(average_attention, state, design.x).T
        return {"attention": by_position[:, position] / np.bincount(position)[position]}

    def _compute_attention(self, layers: Layers, x: Array) -> tuple[Array, Array]:
        """Features and attention. Each branch of each network is its own entry on axis 0."""
        embedded = layers.embed(x, EMBEDDING_SIZE)
        _, _, length, batch_size = embedded.shape
        branches = [layers.convolve(f"conv{k}", embedded, UNITS, k) for k in KERNEL_SIZES]
        convolved = layers.relu(layers.join(*branches)).reshape(-1, UNITS, length, batch_size)
        features = layers.join(convolved, self._run_lstm(layers, embedded))
        matrix = _get_branch_weights(layers, "attention.weight", UNITS, 2 * UNITS)
        bias = _get_branch_weights(layers, "attention.bias", UNITS, 1, gain=0)
        flat = features.reshape(len(features), 2 * UNITS, -1)
        hidden = layers.xp.tanh(layers.affine(bias, matrix, flat))
        logits = _get_branch_weights(layers, "attention.query", 1, UNITS, gain=0.1) @ hidden
        return features, layers.softmax(logits.reshape(-1, 1, length, batch_size), 2)

    def _run_lstm(self, layers: Layers, embedded: Array) -> Array:
        batch_size, gate_count = embedded.shape[-1], len(KERNEL_SIZES) * 4 * UNITS
        # Projecting one step at a time keeps the arrays in the CPU cache.
        steps = [
            layers.dense("lstm.input", step, gate_count).reshape(-1, 4 * UNITS, batch_size)
            for step in layers.unstack(embedded, 2)
        ]
        recurrent = _get_branch_weights(layers, "lstm.recurrent", 4 * UNITS, UNITS)
        cell = state = layers.xp.zeros_like(steps[0][:, :UNITS])
        states = []
        for step in steps:
            gates = layers.sigmoid(layers.affine(step, recurrent, state))
            gates = gates.reshape(-1, 4, UNITS, batch_size)
            input_gate, forget_gate, output_gate, candidate = layers.unstack(gates, 1)
            # 2·sigmoid − 1 is tanh of half the input, so one call serves all four gates.
            cell = forget_gate * cell + input_gate * (2 * candidate - 1)
            state = output_gate * layers.xp.tanh(cell)
            states.append(state)
        return layers.xp.stack(states, 2)


def _get_branch_weights(
    layers: Layers, name: str, units: int, inputs: int, gain: float = 1
) -> Array:
    weights = layers.weight(name, (len(KERNEL_SIZES), units, inputs), gain / inputs**0.5)
    return weights.reshape(-1, units, inputs)
