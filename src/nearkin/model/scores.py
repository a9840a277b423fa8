"""How good predictions are. Scores are JSON-ready, to be printed or kept in a model file."""

from collections.abc import Sequence
from typing import Any

import numpy as np

Scores = dict[str, Any]


def classification_scores(
    truth: np.ndarray,
    predicted: np.ndarray,
    labels: Sequence[str],
    groups: np.ndarray | None = None,
) -> Scores:
    """Return accuracy, balanced accuracy, each class's scores and the confusion matrix.

    The matrix is a list of (true code, predicted code, rows), since most of a large one is zero.
    """
    count, right = len(labels), truth == predicted
    actual, called, hits = (
        np.bincount(codes, minlength=count) for codes in (truth, predicted, truth[right])
    )
    pairs, sizes = np.unique(truth.astype(np.int64) * count + predicted, return_counts=True)
    # A few rows that are all right do not prove that every row will be.
    error = max(standard_error(right, groups), 1 / (len(truth) + 2))
    return {
        "rows": len(truth),
        "accuracy": float(right.mean()),
        "standard_error": error,
        "balanced_accuracy": float((hits[actual > 0] / actual[actual > 0]).mean()),
        "classes": [
            {
                "label": label,
                "rows": rows,
                "precision": hit / calls if calls else None,
                "recall": hit / rows if rows else None,
                "f1": 2 * hit / (rows + calls) if rows + calls else None,
            }
            for label, rows, calls, hit in zip(
                labels, actual.tolist(), called.tolist(), hits.tolist(), strict=True
            )
        ],
        "confusion": np.column_stack([pairs // count, pairs % count, sizes]).tolist(),
    }


def regression_scores(
    truth: np.ndarray, predicted: np.ndarray, groups: np.ndarray | None = None
) -> Scores:
    """Return RMSE with its standard error, MAE and R². R² is None for a constant target."""
    unit = float(max(np.abs(truth).max(), np.abs(predicted).max())) or 1.0  # squares stay finite
    errors = predicted / unit - truth / unit
    rmse, variance = float(np.sqrt((errors**2).mean())), float((truth / unit).var())
    return {
        "rows": len(truth),
        "rmse": unit * rmse,
        "standard_error": unit * standard_error(errors**2, groups) / (2 * rmse) if rmse else 0.0,
        "mae": unit * float(np.abs(errors).mean()),
        "r2": 1 - rmse**2 / variance if np.ptp(truth) and variance else None,
    }


def standard_error(per_row: np.ndarray, groups: np.ndarray | None) -> float:
    """Return the standard error of a mean, taking the rows of a group to err together."""
    offsets = per_row - per_row.mean()
    if groups is not None:
        offsets = np.bincount(np.unique(groups, return_inverse=True)[1], offsets)
    count = len(offsets)
    return float(np.sqrt((offsets**2).sum() * count / max(count - 1, 1)) / len(per_row))


def many_repeats(repeated_rows: int, rows: int) -> bool:
    """Tell whether enough rows equal another to raise a cross-validated score."""
    return 20 * repeated_rows > rows
