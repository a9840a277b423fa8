"""The command line's column encoder, as a scikit-learn transformer."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted

from nearkin.features.codings import RankCoding
from nearkin.features.columns import Schema, Values
from nearkin.features.encoder import Encoder
from nearkin.features.frames import as_frame, declared_orders
from nearkin.features.inference import infer_columns
from nearkin.features.names import find_column
from nearkin.features.options import ColumnOptions, TableError
from nearkin.features.row_reader import RowReader


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turn a mixed table into a matrix in which distances make sense.

    It takes pandas frames, Polars frames and 2-D arrays. Numbers and dates are scaled so that
    outliers cannot dominate; categories, booleans and missing values get a distance of like size;
    constant, identifier and free-text columns are left out. An ordered pandas categorical keeps its
    order, unless `types` names it. `transform` matches columns by name.

    Parameters
    ----------
    drop : sequence of str, default=()
        Columns to leave out.
    keep : sequence of str, default=()
        Columns to use even if they look like identifiers or constants.
    types : dict, optional
        Maps a column to "number", "category", "boolean" or "date".
    decimal : {".", ","}, optional
        The decimal mark, where text such as 1,234 could be either.
    date_order : {"day-first", "month-first"}, optional
        Where text such as 01/02/2024 could be either.
    missing : sequence, default=()
        Further spellings of a missing value, such as -999.
    not_missing : sequence of str, default=()
        Usual spellings of a missing value, such as "NA", to read as categories.
    match_case : bool, default=False
        Whether letter case tells categories apart.

    Attributes
    ----------
    report_ : polars.DataFrame
        For each column, what it was read as and why.
    spans_ : dict of str to slice
        The output columns that belong to each column in use.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if the training table named its columns.

    Examples
    --------
    >>> import polars as pl
    >>> from nearkin import TableEncoder
    >>> shirts = pl.DataFrame({"size": ["S", "m", "M", "L"], "price": ["$9", "$12", None, "$14"]})
    >>> TableEncoder().fit(shirts).get_feature_names_out().tolist()
    ['size=M', 'size=L', 'size=S', 'price', 'price is missing']
    """

    def __init__(
        self,
        *,
        drop: Sequence[str] = (),
        keep: Sequence[str] = (),
        types: Mapping[str, str] | None = None,
        decimal: str | None = None,
        date_order: str | None = None,
        missing: Sequence[Any] = (),
        not_missing: Sequence[str] = (),
        match_case: bool = False,
    ) -> None:
        self.drop = drop
        self.keep = keep
        self.types = types
        self.decimal = decimal
        self.date_order = date_order
        self.missing = missing
        self.not_missing = not_missing
        self.match_case = match_case

    def fit(self, X: Any, y: Any = None) -> Self:
        """Decide what each column of `X` means. `y` is ignored."""
        self._fit(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """Do as `fit` and `transform` do, reading the table once."""
        values = self._fit(X)
        return self.encoder_.transform(values)

    def _fit(self, X: Any) -> Values:
        (frame, named), options = _as_frame(X, fitting=True), self._options()
        columns, values = infer_columns(frame, options, texts=False)
        schema = Schema(columns, named)
        codings = Encoder.fit(schema.features, values).codings
        typed = {find_column(name, frame.columns) for name in options.types}
        for position, categories in declared_orders(X).items():
            name, vocabulary = columns[position].name, columns[position].vocabulary
            if vocabulary and name not in typed:
                order = vocabulary.look_up(categories)
                codings[name] = RankCoding.of(order, values[name], len(vocabulary.spellings))
        self.schema_, self.encoder_ = schema, Encoder(codings)
        return values

    def transform(self, X: Any) -> np.ndarray:
        """Return the float32 matrix of `X`, read as the training table was."""
        check_is_fitted(self)
        frame, named = _as_frame(X, fitting=False)
        if not named and frame.width != self.n_features_in_:
            raise TableError(
                f"X has {frame.width} features, but TableEncoder is expecting "
                f"{self.n_features_in_} features as input. Unnamed columns are matched by position."
            )
        reader = RowReader(self.schema_, self.schema_.features, self._options(), named)
        return self.encoder_.transform(reader.read(frame))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return a name for each output column. `input_features` is ignored."""
        check_is_fitted(self)
        codings = self.encoder_.codings
        names = [name for c in self.schema_.features for name in codings[c.name].names(c)]  # type: ignore[union-attr]
        return np.array(names, dtype=object)

    @property
    def report_(self) -> pl.DataFrame:  # noqa: D102
        rows = [(column.name, column.kind, column.note) for column in self.schema_.columns]
        return pl.DataFrame(rows, schema=["column", "kind", "note"], orient="row")

    @property
    def spans_(self) -> dict[str, slice]:  # noqa: D102
        return self.encoder_.spans

    @property
    def n_features_in_(self) -> int:  # noqa: D102
        return len(self.schema_.columns)

    @property
    def feature_names_in_(self) -> np.ndarray:  # noqa: D102
        if not self.schema_.named:
            raise AttributeError("The training table had no column names.")
        return np.array([column.name for column in self.schema_.columns], dtype=object)

    def _options(self) -> ColumnOptions:
        return ColumnOptions(**self.get_params())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def _as_frame(X: Any, *, fitting: bool) -> tuple[pl.DataFrame, bool]:
    """Do as `as_frame` does, but refuse an unsuitable array in scikit-learn's words."""
    if hasattr(X, "dtype"):
        least = 2 if fitting else 0  # in one row, every column is constant
        X = check_array(X, dtype=None, ensure_all_finite=False, ensure_min_samples=least)
    return as_frame(X)
