"""The compiled training loop of `ann`.

A step on a few hundred rows takes about ten microseconds, less than NumPy needs to dispatch
it. The compiled loop is faster than batching networks in arrays, and no slower for one network.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

type Floats32 = NDArray[np.float32]
f32 = np.float32


@njit(fastmath=True, error_model="numpy", inline="always")
def _tanh(value: np.float32) -> np.float32:
    """Lambert's continued fraction, within 1e-4. Unlike the C library's tanh, it vectorises."""
    z = min(max(value, f32(-4.97)), f32(4.97))
    s = z * z
    numerator = f32(135135) + s * (f32(17325) + s * (f32(378) + s))
    denominator = f32(135135) + s * (f32(62370) + s * (f32(3150) + s * f32(28)))
    return z * numerator / denominator


@njit(fastmath=True, error_model="numpy", cache=True, nogil=True)
def run_gradient_descent(
    x: Floats32,
    y: Floats32,
    sample_weight: Floats32,
    hidden: Floats32,
    output: Floats32,
    step_count: int,
    learning_rate: np.float32,
    momentum: np.float32,
    decay: np.float32,
) -> None:
    """Minimise log loss, updating `hidden` (units, columns) and `output` (units + 1,) in place.

    `x` is (batches, rows, columns) with a last column of ones; biases come last and never decay.
    `y` and `sample_weight` are (batches, rows), and `sample_weight` has mean 1.
    """
    batch_count, row_count, column_count = x.shape
    unit_count = len(hidden)
    half = f32(0.5)
    x_transposed = np.ascontiguousarray(x.transpose(0, 2, 1))
    activations = np.empty((unit_count, row_count), f32)
    error = np.empty(row_count, f32)
    gradients = np.empty_like(hidden)
    hidden_velocity, output_velocity = np.zeros_like(hidden), np.zeros_like(output)
    for step in range(step_count):
        batch = step % batch_count
        np.dot(hidden, x_transposed[batch], activations)
        error[:] = output[unit_count]
        for unit in range(unit_count):
            weight = output[unit]
            for row in range(row_count):
                value = _tanh(activations[unit, row])
                activations[unit, row] = value
                error[row] += weight * value
        total = f32(0)
        for row in range(row_count):
            residual = half + half * _tanh(half * error[row]) - y[batch, row]
            error[row] = residual * sample_weight[batch, row] / f32(row_count)
            total += error[row]
        output_velocity[unit_count] = momentum * output_velocity[unit_count] - learning_rate * total
        for unit in range(unit_count):
            weight = output[unit]
            total = decay * weight
            for row in range(row_count):
                value = activations[unit, row]
                total += value * error[row]
                activations[unit, row] = weight * error[row] * (f32(1) - value * value)
            output_velocity[unit] = momentum * output_velocity[unit] - learning_rate * total
        np.dot(activations, x[batch], gradients)
        for unit in range(unit_count):
            gradients[unit, column_count - 1] -= decay * hidden[unit, column_count - 1]
            for column in range(column_count):
                gradient = gradients[unit, column] + decay * hidden[unit, column]
                velocity = momentum * hidden_velocity[unit, column] - learning_rate * gradient
                hidden_velocity[unit, column] = velocity
                hidden[unit, column] += velocity
        for unit in range(unit_count + 1):
            output[unit] += output_velocity[unit]
