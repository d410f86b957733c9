"""Ridge logistic regression on many subsets of the same columns, in every fold at once.

Newton's method would build and solve a Hessian for each subset, fold and step. Conjugate gradients
need only two matrix products a step, shared by the whole population. One Hessian, taken at the
model with every column, preconditions each subset well enough to converge in a few steps.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...arrays import Bools, Floats, expit
from ..base import Split
from ..chunking import generate_chunk_slices
from .newton import fit_logistic

type _Floats32 = NDArray[np.float32]

MAX_COLUMNS = 500  # The shared Hessian is quadratic in the column count.
_MAX_STEPS = 60
_TOLERANCE = 1e-4  # On the last step's decrease in summed log loss, at a penalty of 1 or more.
_EPSILON = np.float32(1e-20)


class SubsetSolver:
    """Arrays have shape (folds, subsets, columns or rows). The intercept is the last column."""

    def __init__(self, splits: Sequence[Split]):
        self._splits = splits
        # Non-event rows are negated, so that every row's loss decreases with its margin.
        signed = [_append_intercept(s.train.x) * (2 * s.train.y[:, None] - 1) for s in splits]
        self._train = _stack_padded(signed)
        self._train_transposed = np.ascontiguousarray(self._train.swapaxes(1, 2))
        self._weights = None
        if any(split.train.target.is_weighted for split in splits):
            self._weights = _stack_padded([split.train.sample_weight[:, None] for split in splits])
            self._train_transposed = self._train_transposed * self._weights.swapaxes(1, 2)
        self._test = _stack_padded([_append_intercept(split.test.x) for split in splits])
        lengths = np.array([[len(split.test.y)] for split in splits])
        self._test_indices = np.flatnonzero(np.arange(lengths.max()) < lengths)
        first = splits[0].train
        [full] = fit_logistic(first.x, first.target, np.ones((1, first.x.shape[1])))
        risks = expit(signed[0] @ full)
        self._hessian = signed[0].T * (first.sample_weight * risks * (1 - risks)) @ signed[0]
        # Where the loss is quadratic, a subset's coefficients are its inverse Hessian times this.
        self._rhs = (self._hessian @ full + np.append(full[:-1], 0)).astype(np.float32)

    def score_subsets(self, masks: Bools, penalties: Floats) -> Floats:
        """(subsets, every split's test rows), with risks within about 0.002 of the exact fit's."""
        fold_count, column_count, row_count = self._train.shape
        active = np.ones((len(masks), column_count), dtype=bool)
        active[:, :-1] = masks
        ridge = np.full(active.shape, 1e-6, dtype=np.float32)
        ridge[:, :-1] += penalties[:, None]
        scores = np.empty((len(masks), len(self._test_indices)))
        for chunk in generate_chunk_slices(
            len(masks), 2 * fold_count * row_count + column_count**2
        ):
            by_subset = (self._fit_subsets(active[chunk], ridge[chunk]) @ self._test).swapaxes(0, 1)
            scores[chunk] = by_subset.reshape(len(by_subset), -1).take(self._test_indices, axis=1)
        return scores

    def _fit_subsets(self, active: Bools, ridge: _Floats32) -> _Floats32:
        with np.errstate(all="ignore"):  # Overflow counts as unconverged, and is refitted below.
            coefficients, converged = self._run_conjugate_gradient(
                self._invert_hessians(active, ridge), ridge
            )
        for fold, subset in zip(*np.nonzero(~converged), strict=True):
            train, mask = self._splits[fold].train, active[subset, :-1]
            penalties = ridge[subset, :-1][None, mask].astype(float)
            [exact] = fit_logistic(train.x[:, mask], train.target, penalties)
            coefficients[fold, subset] = 0
            coefficients[fold, subset, active[subset]] = exact
        return coefficients

    def _invert_hessians(self, active: Bools, ridge: _Floats32) -> _Floats32:
        """Zero outside each subset, which keeps the excluded coefficients at zero."""
        subset_count, column_count = active.shape
        subsets = np.arange(subset_count)[:, None]
        # Each is inverted at the size of the largest subset, not the full column count.
        order = np.argsort(~active, axis=1, kind="stable")[:, : active.sum(axis=1).max()]
        valid = active[subsets, order]
        valid_pairs = valid[:, :, None] & valid[:, None]
        flat_indices = column_count * order[:, :, None] + order[:, None]
        hessians = self._hessian.take(flat_indices) * valid_pairs
        hessians.reshape(subset_count, -1)[:, :: order.shape[1] + 1] += ridge[subsets, order]
        inverses = np.zeros((subset_count, column_count, column_count), dtype=np.float32)
        inverses.put(
            flat_indices + column_count**2 * subsets[:, None], np.linalg.inv(hessians) * valid_pairs
        )
        return inverses

    def _run_conjugate_gradient(
        self, inverses: _Floats32, ridge: _Floats32
    ) -> tuple[_Floats32, Bools]:
        """Preconditioned Polak–Ribière steps, with step sizes from the exact curvature."""
        tolerance = _TOLERANCE * ridge[:, 0].min(initial=1) ** 2
        coefficients = np.tile(self._rhs @ inverses, (len(self._train), 1, 1))
        margins = coefficients @ self._train
        direction = last_descent = np.zeros_like(coefficients)
        last_decrement = np.ones(coefficients.shape[:2], dtype=np.float32)
        for step in range(1, _MAX_STEPS + 1):
            residuals = np.exp(margins)
            residuals += 1
            np.reciprocal(residuals, out=residuals)
            descent = residuals @ self._train_transposed - ridge * coefficients
            newton = (descent.swapaxes(0, 1) @ inverses).swapaxes(0, 1)
            decrement = np.vecdot(descent, newton)
            beta = np.fmax((decrement - np.vecdot(last_descent, newton)) / last_decrement, 0)
            direction = newton + beta[..., None] * direction
            change = direction @ self._train
            residuals *= change
            weighted = residuals if self._weights is None else residuals * self._weights
            curvature = np.vecdot(weighted, change - residuals) + np.vecdot(
                ridge * direction, direction
            )
            slope = np.vecdot(descent, direction)
            step_size = slope / (curvature + _EPSILON)
            coefficients += step_size[..., None] * direction
            # Slow convergence implies a larger remaining error, so the tolerance tightens.
            converged = slope * step_size < tolerance * min(1, (8 / step) ** 4)
            if converged.all():
                break
            change *= step_size[..., None]
            margins += change
            last_descent, last_decrement = descent, decrement + _EPSILON
        return coefficients, converged & (decrement < 1)


def _append_intercept(x: Floats) -> Floats:
    return np.column_stack([x, np.ones(len(x))])


def _stack_padded(matrices: Sequence[Floats]) -> _Floats32:
    """(folds, columns, rows). Short folds are padded with zero rows, which add no gradient."""
    stacked = np.zeros(
        (len(matrices), matrices[0].shape[1], max(map(len, matrices))), dtype=np.float32
    )
    for fold, matrix in zip(stacked, matrices, strict=True):
        fold[:, : len(matrix)] = matrix.T
    return stacked
