"""An estimator that was saved from Python, in the form that the command line works with."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from nearkin.estimators.auto_model import AutoModel
from nearkin.estimators.k_search import KPredictor
from nearkin.estimators.packing import unpack_estimator
from nearkin.estimators.table_encoder import TableEncoder
from nearkin.features.columns import Column, Schema, Values
from nearkin.features.encoder import Encoder
from nearkin.features.frames import from_array
from nearkin.features.names import numbered_name
from nearkin.features.options import TableError
from nearkin.model.container import ModelFile, ModelFileError
from nearkin.model.matrix import MatrixModel
from nearkin.model.neighbor_model import NeighborModel
from nearkin.model.predictor import Classifier, Regressor
from nearkin.model.table import UNNAMED_TARGET, TableModel, label_column, label_type_of
from nearkin.predict.calibration import Calibration
from nearkin.predict.evidence import Evidence
from nearkin.search.place import HERE, Place


@dataclass(eq=False, repr=False)
class _EstimatorAsTable(TableModel):
    """Reads tables as a `TableModel` does, and leaves the answers to the estimator's model."""

    fitted: MatrixModel = field(kw_only=True)

    @cached_property
    def predictor(self) -> Classifier | Regressor:
        return self.fitted.predictor

    def points(self, data: Values) -> np.ndarray:
        if self.encoder.codings:
            return self.encoder.transform(data)
        matrix = np.column_stack([data[column.name] for column in self.schema.features])
        if self.metric != "nan_euclidean" and len(gaps := np.argwhere(np.isnan(matrix))):
            raise TableError(
                f"Column {self.schema.features[gaps[0, 1]].name!r} has a missing value, which "
                "a model fitted without a TableEncoder cannot take."
            )
        return matrix

    def calibration(self, counted: int = 0) -> Calibration:
        return self.fitted.calibration(counted)

    def probability(self, evidence: Evidence) -> np.ndarray:
        return self.fitted.probability(evidence)

    def identify(self, rows: np.ndarray) -> tuple[np.ndarray, None]:
        return self.fitted.identify(rows)

    def faults(self, data: Values) -> Iterator[tuple[str, np.ndarray]]:
        return self.fitted.faults(data)

    def explainable(self, values: Values) -> tuple[NeighborModel, np.ndarray]:
        return self.fitted, self.points(values)  # the file has only the encoded training rows


def load_as_table(file: ModelFile, place: Place) -> TableModel:
    """Load a classifier or regressor, alone or in a pipeline after a `TableEncoder`."""
    return as_table(unpack_estimator(file, file.manifest), place)


def as_table(loaded: Any, where: Place = HERE) -> TableModel:
    """Do as `load_as_table` does, for what is already loaded."""
    *before, last = [step for _, step in loaded.steps] if isinstance(loaded, Pipeline) else [loaded]
    if isinstance(last, AutoModel) and not before:
        return last.model_.search_on(*where)
    inputs, last = last, getattr(last, "best_estimator_", last)
    single = isinstance(last, KPredictor) and len(last._model.outputs) == 1
    if not single or [type(step) for step in before] not in ([], [TableEncoder]):
        raise ModelFileError(
            f"This file holds a {type(loaded).__name__} that does not predict one column from "
            "k neighbours, so only nearkin.load in Python can use it."
        )
    matrix, output = inputs.set_params(**where._asdict())._subject(None)[0], last._model.outputs[0]
    name, place = last._target_column or (UNNAMED_TARGET, None)
    if before:
        schema, encoder = before[0].schema_, before[0].encoder_
        matrix.names = before[0].get_feature_names_out()
    else:
        named = hasattr(inputs, "feature_names_in_")
        numbered = map(numbered_name, range(last.n_features_in_ + 1))
        others = [each for each in numbered if each != name][: last.n_features_in_]
        names = inputs.feature_names_in_ if named else others
        schema, encoder = Schema([Column(name, "number") for name in names], named), Encoder({})

    target, label_type = Column(name, "number"), "text"
    if is_classifier(last):
        labels = from_array(last.classes_)
        target, label_type = label_column(name, labels), label_type_of(labels)
    columns = list(schema.columns)
    columns.insert(len(columns) if place is None or schema.named else place, target)
    schema = replace(schema, columns=columns, target=target.name)
    return _EstimatorAsTable(
        schema,
        encoder,
        {target.name: output.codes if is_classifier(last) else output.values},
        last._rule(),
        last.effective_metric_,
        label_type,
        metric_params=last.effective_metric_params_ if last.effective_metric_ == "dtw" else {},
        fitted=matrix,
    )


def as_arguments(estimator: Any, table: TableModel, values: Values) -> tuple[Any, np.ndarray]:
    """Give typed values, read by an estimator's `as_table`, as the X and y that it takes."""
    X, y = table.points(values), table.label(values[table.target.name]).to_numpy()
    held = table.predictor.voters.searcher.rows(np.arange(0)).dtype
    with np.errstate(invalid="ignore", over="ignore"):
        if np.array_equal(narrow := X.astype(held), X):  # or else all rows must become float64
            X = narrow
    if y.dtype.kind == "O" and estimator.classes_.dtype.kind != "O":
        y = y.astype(str)
    names = getattr(estimator, "feature_names_in_", None)
    return X if names is None else pl.DataFrame(X, list(names), orient="row"), y
