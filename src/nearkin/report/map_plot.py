"""The two-dimensional map of a model's training rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D

from nearkin.model.outcomes import class_names
from nearkin.predict.reach import sample_by_content
from nearkin.report.canvas import WIDE, axes, show_as
from nearkin.report.embedding import embed
from nearkin.report.lettering import lettering
from nearkin.report.subjects import model_of

MOST_ROWS, MOST_MARKED = 2000, 20
_MOST_IN_LEGEND, _MOST_NAMED = 10, 40


def data_map(model: Any, ax: Axes | None = None, *, mark: Sequence[int] | np.ndarray = ()) -> Axes:
    """Plot up to 2,000 training rows, coloured by target, so that neighbours lie together.

    The axes have no meaning, and nor have the distances between clusters.

    Parameters
    ----------
    model : fitted or loaded classifier or regressor
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.
    mark : sequence of int, optional
        Positions in the training table, such as an audit's ``suspects["row"]``. The first 20
        are drawn and ringed.

    Returns
    -------
    matplotlib.axes.Axes
    """
    inner = model_of(model)
    searcher, targets = inner.predictor.voters.searcher, inner.predictor.targets()
    positions = inner.identify(np.arange(searcher.n_rows))[0]
    marked = np.flatnonzero(np.isin(positions, np.asarray(mark)[:MOST_MARKED]))
    rows = np.union1d(sample_by_content(searcher, targets, MOST_ROWS), marked)
    here = searcher.place.client is None
    few = searcher.among(rows, inner.n_jobs) if here else searcher.like(searcher.rows(rows))
    places, targets = embed(few, inner.n_jobs), targets[rows]
    ax, size = axes(ax, (WIDE[0], 5.2)), float(np.clip(12_000 / len(rows), 9, 30))
    dots: dict[str, Any] = {"s": size, "linewidths": 0, "rasterized": True}
    if inner.n_classes:
        _by_class(ax, places, targets, class_names(inner), dots)
    else:
        low, high = np.quantile(targets, [0.02, 0.98])  # a few wild values would wash out the rest
        drawn = ax.scatter(places[:, 0], places[:, 1], c=targets, vmin=low, vmax=high, **dots)
        show_as(ax.figure.colorbar(drawn, ax=ax, shrink=0.7, extend="both").ax.yaxis, False)
    x, y = places[np.isin(rows, marked)].T
    ax.scatter(x, y, 2 * size + 30, facecolors="none", edgecolors="black", linewidths=0.9)
    ax.set_axis_off()
    return ax


def _by_class(
    ax: Axes, places: np.ndarray, codes: np.ndarray, labels: list[str], dots: dict[str, Any]
) -> None:
    """Name a few classes in a legend. Many must share colours, so they are named where they lie."""
    present, codes, sizes = np.unique(codes, return_inverse=True, return_counts=True)
    few = len(present) <= _MOST_IN_LEGEND
    palette = colormaps["tab10" if few else "tab20"]
    colors = to_rgba_array(palette(np.arange(len(present)) % palette.N), 0.8)
    ax.scatter(places[:, 0], places[:, 1], c=colors[codes], **dots)
    texts, style = lettering((labels[code] for code in present), 24)
    if few:
        keys = [Line2D([], [], marker="o", linestyle="", color=color) for color in colors]
        blanks = [" "] * len(keys)
        legend = ax.legend(keys, blanks, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
        for entry, text in zip(legend.get_texts(), texts, strict=True):
            entry.set(text=text, **style)
        return
    scaled, taken = places / np.ptp(places, axis=0), np.empty((0, 3))
    box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.75, "linewidth": 0}
    above: dict[str, Any] = {"textcoords": "offset points", "ha": "center"}
    for code in np.argsort(-sizes, kind="stable")[:_MOST_NAMED]:
        rows = np.flatnonzero(codes == code)
        crowds = (np.abs(scaled[rows, None] - scaled[rows]).max(axis=2) < 0.03).sum(axis=1)
        row, half = rows[crowds.argmax()], 0.006 * (len(texts[code]) + 1)
        gaps = np.abs(taken[:, :2] - scaled[row])
        if not ((gaps[:, 0] < taken[:, 2] + half) & (gaps[:, 1] < 0.04)).any():
            x, y = places[row]
            ax.annotate(texts[code], (x, y), (0, 7), size=8.5, bbox=box, **above | style)
            taken = np.vstack([taken, [*scaled[row], half]])
