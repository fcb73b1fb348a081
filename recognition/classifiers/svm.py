"""Linear support vector machines, one for each pair of classes, with calibrated probabilities.

Training is linear in the number of frames, unlike a kernel SVM's, and the result is a few plain arrays.
"""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy.special import log_softmax

Examples = tuple[np.ndarray, np.ndarray]
"""Features `(frames, features)` and classes `(frames,)`, counted from 0."""

_PENALTIES = (0.0003, 0.003, 0.03, 0.3)
_SURE_MARGIN = 1.1


@dataclass(frozen=True)
class Svm:
    """`x @ weights[:, i, j] + bias[i, j]` is the margin of class i over class j.

    Attributes:
        calibration: The slope and the curvature of the log odds against the margin, and the inverse
            temperature of the result.
    """

    weights: np.ndarray
    bias: np.ndarray
    calibration: np.ndarray

    def log_probabilities(self, x: np.ndarray) -> np.ndarray:
        """`(frames, classes)`."""
        return _couple(self.margins(x), *self.calibration)

    def margins(self, x: np.ndarray) -> np.ndarray:
        """`(frames, classes, classes)`."""
        return np.tensordot(x, self.weights, 1) + self.bias


def fit_svm(train: Examples, validation: Examples, classes: int) -> Svm:
    """Fit on `train`. Each pair's penalty C, and the calibration, are chosen on `validation`."""
    from sklearn.utils.parallel import Parallel, delayed
    from threadpoolctl import threadpool_limits

    weights, bias = np.zeros((train[0].shape[1], classes, classes)), np.zeros((classes, classes))
    pairs = list(combinations(range(classes), 2))
    fits = (delayed(_fit_pair)(_pair(train, *pair), _pair(validation, *pair)) for pair in pairs)
    with threadpool_limits(1):  # the pairs are small, so the cores take one each
        for (i, j), plane in zip(pairs, Parallel(n_jobs=-1, require="sharedmem")(fits), strict=True):
            weights[:, i, j], bias[i, j] = plane
    svm = Svm(weights - weights.transpose(0, 2, 1), bias - bias.T, np.ones(3))
    return replace(svm, calibration=_calibrate(svm.margins(validation[0]), validation[1]))


def log_loss(log_probabilities: np.ndarray, labels: np.ndarray) -> float:
    """Cross-entropy, with the one doubt in n + 2 that n frames cannot rule out (as in Platt's targets)."""
    doubt = 1 / (len(labels) + 2)
    right = log_probabilities[np.arange(len(labels)), labels]
    return float(-(1 - doubt) * right.mean() - doubt * log_probabilities.mean())


def _pair(examples: Examples, first: int, second: int) -> Examples:
    x, labels = examples
    rows = (labels == first) | (labels == second)
    return x[rows], np.where(labels[rows] == first, 1, -1)


def _fit_pair(train: Examples, validation: Examples) -> tuple[np.ndarray, float]:
    """Raise C for as long as the validation loss falls by enough to matter."""
    from sklearn import config_context
    from sklearn.svm import LinearSVC

    centre = train[0].mean(axis=0)
    centred, best = train[0] - centre, np.inf
    for penalty in _PENALTIES:
        with config_context(skip_parameter_validation=True):  # which takes as long as a small fit
            svm = LinearSVC(C=penalty, dual=False, tol=1e-3).fit(centred, train[1])
        normal, bias = svm.coef_[0], float(svm.intercept_[0] - centre @ svm.coef_[0])
        loss = np.mean(np.maximum(1 - validation[1] * (validation[0] @ normal + bias), 0) ** 2)
        if loss > best - 5e-4:
            break
        best, plane = loss, (normal, bias)
    return plane


def _couple(margins: np.ndarray, slope: float, curvature: float, sharpness: float) -> np.ndarray:
    """From margins to pairwise odds, and on to probabilities: 1 / p(i) is the sum over j of p(j) / p(i).

    The squared hinge loss makes a margin estimate 2p - 1, so the log odds steepen as it nears 1.
    """
    by_rival = np.ascontiguousarray(margins.T)  # since sums along the first axis are the quickest
    odds = slope * np.sinh(curvature * np.clip(by_rival, -_SURE_MARGIN, _SURE_MARGIN)) / curvature
    worst = odds.min(axis=0)  # taken out of the sum, which could overflow
    log_chance = worst - np.log(np.exp(worst - odds).sum(axis=0))
    return log_softmax(sharpness * log_chance, axis=0).T


def _calibrate(margins: np.ndarray, labels: np.ndarray) -> np.ndarray:
    from scipy.optimize import minimize

    fit = minimize(
        lambda logs: log_loss(_couple(margins, *np.exp(logs)), labels),
        np.log([1.0, 2.0, 1.5]),
        bounds=np.log([(0.1, 100), (0.1, 5), (0.3, 3)]),
    )
    return np.exp(fit.x)
