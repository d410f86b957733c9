"""The networks' base class: batched (stacked) training, scoring and state validation."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from copy import replace
from itertools import pairwise, starmap
from typing import ClassVar

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...errors import RiskSwarmError
from ..base import (
    Classifier,
    DesignMatrix,
    EpochCallback,
    ModelArrays,
    Params,
    Scorer,
    Split,
    get_validated_array,
)
from ..scaling import apply_scaler, check_scaler
from ..space import Dimension, Linear, Log
from .layers import Array, Layers, WeightInitializer
from .training_data import MAX_SEQUENCE_LENGTH, NetworkTrainingData, prepare_training_data
lazy from .training import train_networks

MAX_STACK_ROWS = 16_000  # Summed over the networks in a stack; bounds memory.
MAX_STACK_SIZE = 32
SCORING_BATCH_SIZE = 256


class Network(Classifier):
    defaults: ClassVar[Params] = {"learning_rate": 0.008, "weight_decay": 2.0, "dropout": 0.2}
    space: ClassVar[Mapping[str, Dimension]] = {
        "learning_rate": Log(0.002, 0.02),
        "weight_decay": Log(0.3, 4),
        "dropout": Linear(0, 0.5),
    }
    sizes: ClassVar[Mapping[str, float]] = {}  # The params that shape the weights -> their limits.
    epochs: ClassVar[int] = 40
    surrogate_classifier = "logistic"
    max_search_rows = 600
    tuning_budget = 40
    tunes_on_holdout = True

    @abstractmethod
    def forward(self, layers: Layers, x: Array) -> Array:
        """From (networks, columns, batch) to log-odds (networks, batch)."""

    def build(self, initializer: WeightInitializer, x: Array) -> None:
        self.forward(initializer, x)

    def pretrain(
        self, datasets: Sequence[NetworkTrainingData], networks: list[ModelArrays], seed: int
    ) -> list[ModelArrays]:
        return networks

    def fit(
        self, design: DesignMatrix, params: Params, seed: int, on_epoch: EpochCallback = None
    ) -> ModelArrays:
        return self._fit_stack([prepare_training_data(design, params, seed)], [seed], on_epoch)[0]

    def fit_batch(
        self, designs: Sequence[DesignMatrix], params: Params, seed: int
    ) -> list[ModelArrays]:
        states = []
        row_count = max((len(design.y) for design in designs), default=1)
        for indices in _partition_stacks(len(designs), row_count):
            datasets = [prepare_training_data(designs[n], params, seed + n) for n in indices]
            states += self._fit_stack(datasets, [seed + n for n in indices])
        return states

    def scorer(self, splits: Sequence[Split], seed: int) -> Scorer:
        ends = np.cumsum([len(split.test.y) for split in splits])

        def score_batch(masks: Bools, params: Sequence[Params]) -> Floats:
            scores = np.empty((len(masks), ends[-1]))
            # Networks can share a stack only when their position arrays are equal.
            by_mask = defaultdict(list)
            for candidate, mask in enumerate(masks):
                by_mask[mask.tobytes()].append(candidate)
            for candidates in by_mask.values():
                mask = masks[candidates[0]]
                designs = [split.train.take_columns(mask) for split in splits]
                datasets = [prepare_training_data(design, {}, seed) for design in designs]
                pairs = [(c, fold) for c in candidates for fold in range(len(splits))]
                for indices in _partition_stacks(len(pairs), len(datasets[0].target)):
                    stack_pairs = [pairs[index] for index in indices]
                    stack = [replace(datasets[fold], params=params[c]) for c, fold in stack_pairs]
                    states = self._fit_stack(stack, [seed] * len(stack))
                    for (candidate, fold), state in zip(stack_pairs, states, strict=True):
                        x = splits[fold].test.x[:, mask]
                        scores[candidate, ends[fold] - len(x) : ends[fold]] = self.score(state, x)
            return scores

        return score_batch

    def score(self, state: ModelArrays, x: Floats) -> Floats:
        return self.apply(self.forward, state, x) if len(x) else np.zeros(0)

    def apply(
        self, function: Callable[[Layers, Array], Array], state: ModelArrays, x: Floats
    ) -> Floats:
        """Run `function` on trained weights with NumPy. The result has rows on its last axis."""
        weights = {name: np.asarray(array, np.float32)[None] for name, array in state.items()}
        layers = Layers(weights, state["position"], self._get_sizes(state))
        chunks = np.array_split(x, len(x) // SCORING_BATCH_SIZE + 1)
        inputs = (apply_scaler(state, chunk).T.astype(np.float32)[None] for chunk in chunks)
        outputs = [function(layers, batch)[0] for batch in inputs]
        return np.concatenate(outputs, -1, dtype=np.float64)

    def check(self, state: ModelArrays, column_count: int) -> None:
        check_scaler(state, column_count)
        position = get_validated_array(state, "position", (column_count,))
        sizes = get_validated_array(state, "sizes", (len(self.sizes),))
        if not (
            position.dtype.kind == "i"
            and np.isin(position, range(MAX_SEQUENCE_LENGTH)).all()
            and ((sizes > 0) & (sizes <= list(self.sizes.values()))).all()
        ):
            raise RiskSwarmError("The model file is damaged: its network has an impossible size.")
        for name, weight in self._init_weights(position, self._get_sizes(state), 0).items():
            get_validated_array(state, name, weight.shape)

    def _get_sizes(self, state: ModelArrays) -> Params:
        return dict(zip(self.sizes, state["sizes"].tolist(), strict=True))

    def _init_weights(self, position: Ints, params: Params, seed: int) -> ModelArrays:
        initializer = WeightInitializer(position, params, np.random.default_rng(seed))
        self.build(initializer, np.zeros((1, len(position), 1), dtype=np.float32))
        return initializer.arrays

    def _fit_stack(
        self,
        datasets: Sequence[NetworkTrainingData],
        seeds: Sequence[int],
        on_epoch: EpochCallback = None,
    ) -> list[ModelArrays]:
        networks = [
            self._init_weights(data.position, data.params, seed)
            for data, seed in zip(datasets, seeds, strict=True)
        ]
        networks = self.pretrain(datasets, networks, seeds[0])
        networks = train_networks(
            self.forward, datasets, networks, self.epochs, seeds[0], on_epoch=on_epoch
        )
        states = []
        for network, data in zip(networks, datasets, strict=True):
            sizes = np.array([data.params[name] for name in self.sizes], dtype=np.float64)
            states.append(network | data.scaler | {"position": data.position, "sizes": sizes})
        return states


def _partition_stacks(network_count: int, row_count: int) -> list[range]:
    """Partition `network_count` networks evenly into as few stacks as memory allows."""
    max_size = int(np.clip(MAX_STACK_ROWS // row_count, 1, MAX_STACK_SIZE))
    edges = np.linspace(0, network_count, -(-network_count // max_size) + 1).astype(int).tolist()
    return list(starmap(range, pairwise(edges)))
