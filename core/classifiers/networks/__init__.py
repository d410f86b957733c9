"""Five deep networks. Training is batched in torch; inference needs only NumPy."""

from .acnn_lstm import AcnnLstm
from .aegru import Aegru
from .convolutional import Cnn, InceptionResNet, ResNet

__all__ = ["AcnnLstm", "Aegru", "Cnn", "InceptionResNet", "ResNet"]
