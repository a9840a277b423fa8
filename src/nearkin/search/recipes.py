"""How each metric on dense rows is screened and measured."""

import math
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nearkin.kernels import formulas
from nearkin.kernels.bit_scan import Ratio
from nearkin.kernels.distance import Euclidean, Geometry, Manhattan
from nearkin.kernels.dtw import Warping
from nearkin.kernels.formulas import Formula
from nearkin.kernels.remeasure import HAVERSINE, POWERS, SQUARED, WHITENED, Gauge
from nearkin.search import lenses
from nearkin.search.bits import is_binary
from nearkin.search.metrics import Metric
from nearkin.search.points import Reading, spread_sample
from nearkin.search.series import warping_for
from nearkin.search.stand_ins import BySciPy, NoRecipe, Refusal

_FORMULAS = {
    "chebyshev": formulas.CHEBYSHEV,
    "canberra": formulas.CANBERRA,
    "hamming": formulas.HAMMING,
    "braycurtis": formulas.BRAYCURTIS,
    "nan_euclidean": formulas.NAN_EUCLIDEAN,
}
_RATIOS = {
    "hamming": Ratio((1.0, 0.0, 0.0), (1.0, 1.0, 1.0)),
    "jaccard": Ratio((1.0, 0.0, 0.0), (1.0, 1.0, 0.0)),
    "dice": Ratio((1.0, 0.0, 0.0), (1.0, 2.0, 0.0)),
    "rogerstanimoto": Ratio((2.0, 0.0, 0.0), (2.0, 1.0, 1.0)),
    "sokalmichener": Ratio((2.0, 0.0, 0.0), (2.0, 1.0, 1.0)),
    "russellrao": Ratio((1.0, 0.0, 1.0), (1.0, 1.0, 1.0)),
    "sokalsneath": Ratio((2.0, 0.0, 0.0), (2.0, 1.0, 0.0)),
    "yule": Ratio((0.0, 0.0, 0.0), (0.0, 0.0, 0.0)),
}


def _same(radii: np.ndarray) -> np.ndarray:
    return radii


class Recipe(NamedTuple):
    """The parts that serve one metric.

    Attributes
    ----------
    geometry : Geometry, Formula or None
        What the index bounds. Bits need one only for queries that are not bits.
    reduced : callable
        Turns distances into the index's units.
    reading : Reading
    lens : Lens, optional
        Maps the rows for the index.
    gauge : Gauge, optional
        Measures the candidates, where the index's own distance only stands in.
    ratio : Ratio, optional
        The distance between rows of bits.
    warping : Warping, optional
        The distance between time series.
    """

    geometry: Geometry | Formula | None
    reduced: Callable[[np.ndarray], np.ndarray] = _same
    reading: Reading = Reading()
    lens: lenses.Lens | None = None
    gauge: Gauge | None = None
    ratio: Ratio | None = None
    warping: Warping | None = None


_COSINE = Recipe(Euclidean(), lambda radii: 2 * radii, Reading(normalises=True))
NATIVE = {
    "euclidean": Recipe(Euclidean(), np.square),
    "manhattan": Recipe(Manhattan()),
    "cosine": _COSINE,
}


def recipe_for(metric: Metric, X: np.ndarray, algorithm: str) -> Recipe:
    """Check a metric's parameters against the training rows, and put its parts together."""
    name, params, columns = metric.name, metric.params, X.shape[1]
    if name in NATIVE:
        return NATIVE[name]
    if name != "minkowski" and "w" in params:
        _shaped("w", params["w"], columns)
        raise NoRecipe(BySciPy(metric))
    if name == "dtw":
        return Recipe(None, warping=warping_for(metric, columns))
    if name == "correlation":
        return _COSINE._replace(lens=lenses.Centring())
    if name == "sqeuclidean":
        return Recipe(Euclidean(), gauge=Gauge(SQUARED))
    if name == "haversine":
        return _haversine(X, algorithm)
    if name == "mahalanobis":
        return _mahalanobis(params, X)
    if name == "seuclidean":
        variances = _shaped("V", params["V"], columns)
        if not (variances >= 1e-300).all():
            raise ValueError(
                f"V must be positive, but is {variances.min()} in column {variances.argmin()}."
            )
        return _minkowski(2.0, 1 / variances, X)
    if name == "minkowski":
        weights = np.ones(columns) if params["w"] is None else _shaped("w", params["w"], columns)
        if weights.min() < 0:
            raise ValueError(f"w cannot contain negative weights, as in column {weights.argmin()}.")
        return _minkowski(float(params["p"]), weights, X)
    formula = Formula(_FORMULAS[name], np.ones(columns)) if name in _FORMULAS else None
    if name in _RATIOS and (formula is None or is_binary(X)):
        return Recipe(formula, reading=Reading(as_bits=True), ratio=_RATIOS[name])
    return Recipe(formula, reading=Reading(allows_nan=name == "nan_euclidean"))


def _shaped(name: str, array: np.ndarray, *shape: int) -> np.ndarray:
    if array.shape != shape:
        raise ValueError(
            f"{name} in metric_params has the shape {array.shape}, but X has {shape[0]} columns."
        )
    return array


def _origin(X: np.ndarray) -> np.ndarray:
    return np.median(X[spread_sample(len(X), 31)].astype(np.float64), axis=0)


def _minkowski(p: float, weights: np.ndarray, X: np.ndarray) -> Recipe:
    if p == np.inf:
        return Recipe(Formula(formulas.CHEBYSHEV, (weights > 0).astype(np.float64)))
    if math.log(max(weights.sum(), 1)) / p > 300:
        raise ValueError(f"With p = {p} and these weights and columns, distances would overflow.")
    gauge, scales = Gauge(POWERS, p, weights), weights ** (1 / p)
    if p in (1, 2):
        native = NATIVE["euclidean" if p == 2 else "manhattan"]
        return native._replace(lens=lenses.Scaling(_origin(X), scales, p), gauge=gauge)
    error = math.expm1(formulas.POWER_ERROR * (1 + 1 / p))
    return Recipe(Formula(formulas.MINKOWSKI, scales, p, error), gauge=gauge)


def _mahalanobis(params: dict[str, np.ndarray], X: np.ndarray) -> Recipe:
    name = "VI" if "VI" in params else "V"
    matrix = _shaped(name, params[name], X.shape[1], X.shape[1])
    try:
        inverse = matrix if name == "VI" else np.linalg.inv(matrix)
    except np.linalg.LinAlgError:
        raise ValueError("V in metric_params is singular. Pass its pseudo-inverse as VI.") from None
    if (factor := lenses.square_root_of(inverse)) is None:
        raise NoRecipe(BySciPy(Metric("mahalanobis", {"VI": inverse})))
    extent = np.array([X.min(axis=0), X.max(axis=0)], np.float64)
    lens = lenses.Whitening(_origin(X), factor[:, factor.any(axis=0)], extent)
    return NATIVE["euclidean"]._replace(lens=lens, gauge=Gauge(WHITENED, factor=factor))


def _haversine(X: np.ndarray, algorithm: str) -> Recipe:
    if X.shape[1] != 2:
        problem = (
            "Haversine distance only valid in 2 dimensions, latitude and longitude, but X has "
            f"{X.shape[1]} columns."
        )
        raise NoRecipe(Refusal(problem)) if algorithm == "brute" else ValueError(problem)
    peak = max(abs(float(X.min())), abs(float(X.max())))
    if 2 * np.pi < peak <= 360:
        warnings.warn(
            f"The haversine distance takes radians, but X reaches {peak:g}.", stacklevel=2
        )

    def chords(radii: np.ndarray) -> np.ndarray:
        return np.square(2 * np.sin(np.minimum(radii, np.pi) / 2))

    return Recipe(Euclidean(), chords, lens=lenses.Globe(peak), gauge=Gauge(HAVERSINE))
