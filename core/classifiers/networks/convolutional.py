"""Three one-dimensional convolutional networks over the sequence of predictors."""

from .layers import Array, Layers
from .network import Network

EMBEDDING_SIZE = 4


def _apply_convolutions(layers: Layers, name: str, x: Array, *specs: tuple[int, ...]) -> Array:
    """Convolutions given as (channels, kernel) or (channels, kernel, stride), each with a ReLU."""
    for index, spec in enumerate(specs):
        x = layers.relu(layers.convolve(f"{name}.{index}", x, *spec))
    return x


class Cnn(Network):
    name = "cnn"
    label = "Convolutional network"
    summary = "A deep network that looks for patterns among neighbouring predictors."

    def forward(self, layers: Layers, x: Array) -> Array:
        x = layers.xp.tanh(layers.convolve("first", layers.embed(x, EMBEDDING_SIZE), 8, 3))
        return layers.head(layers.pool(_apply_convolutions(layers, "second", x, (16, 3))))


class ResNet(Network):
    """He, Zhang, Ren and Sun (2016)."""

    name = "resnet"
    label = "Residual network"
    summary = "A deep network whose layers each add a small correction to the one before."

    def forward(self, layers: Layers, x: Array) -> Array:
        x = _apply_convolutions(layers, "stem", layers.embed(x, EMBEDDING_SIZE), (8, 3))
        x = layers.relu(x + self._compute_residual(layers, "first", x, 8, 1))
        skip = layers.convolve("skip", x, 16, 1, 2)
        return layers.head(layers.relu(skip + self._compute_residual(layers, "second", x, 16, 2)))

    @staticmethod
    def _compute_residual(layers: Layers, name: str, x: Array, channels: int, stride: int) -> Array:
        hidden = _apply_convolutions(layers, name, x, (8, 3, stride))
        return layers.convolve(name, hidden, channels, 3)


class InceptionResNet(Network):
    """Inception-ResNet-v2 (Szegedy et al., 2017), with one block of each kind."""

    name = "inception-resnet"
    label = "Inception-ResNet"
    summary = "A deep network that views narrow and wide groups of predictors side by side."

    def forward(self, layers: Layers, x: Array) -> Array:
        def apply_branches(name: str, x: Array, *chains: list[tuple[int, ...]]) -> list[Array]:
            return [
                _apply_convolutions(layers, f"{name}.{n}", x, *chain)
                for n, chain in enumerate(chains)
            ]

        def apply_block(name: str, x: Array, scale: float, *chains: list[tuple[int, ...]]) -> Array:
            joined = layers.join(*apply_branches(name, x, *chains))
            return layers.relu(x + scale * layers.convolve(name, joined, x.shape[1], 1))

        def apply_reduction(name: str, x: Array, *chains: list[tuple[int, ...]]) -> Array:
            return layers.join(layers.pool(x), *apply_branches(name, x, *chains))

        conv1, conv3, conv7, strided = (4, 1), (4, 3), (4, 7), (4, 3, 2)
        x = _apply_convolutions(layers, "stem", layers.embed(x, EMBEDDING_SIZE), (8, 3), (8, 3))
        x = apply_block("a", x, 0.17, [conv1], [conv1, conv3], [conv1, (6, 3), (8, 3)])
        x = apply_reduction("reduce_a", x, [strided], [conv1, conv3, strided])
        x = apply_block("b", x, 0.1, [conv1], [conv1, conv7])
        x = apply_reduction(
            "reduce_b", x, [conv1, strided], [conv1, strided], [conv1, conv3, strided]
        )
        return layers.head(apply_block("c", x, 0.2, [conv1], [conv1, conv3]))
