"""A table model whose training rows stay on the Dask cluster where it was fitted."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np

from nearkin.features.columns import Values
from nearkin.model.predictor import Classifier, Regressor
from nearkin.model.table import TableModel
from nearkin.search.cluster.spread import RowFormat, SpreadRows
from nearkin.search.cluster.workers import submit
from nearkin.search.place import Place
from nearkin.search.placing import check_place, searcher_at


def without_features(model: TableModel) -> tuple[dict[str, Any], list[str]]:
    """Give a model's state with only the targets among its values, and the names of them all."""
    targets = {model.target.name: model.values[model.target.name]}
    return model.__getstate__() | {"values": targets}, list(model.values)


def _column(model: TableModel, name: str) -> Any:
    return model.values[name]


def _training_points(model: TableModel) -> Any:
    return model.points(model.values)


class _HeldValues(Mapping[str, Any]):
    """Fetches a column when it is first needed, as it is for saving or plotting."""

    def __init__(self, client: Any, whole: Any, known: Values, names: list[str]) -> None:
        self.client, self.whole, self._known, self._names = client, whole, known, names

    def __getitem__(self, name: str) -> Any:
        if name not in self._known:
            self._known[name] = submit(self.client, _column, self.whole, name).result()
        return self._known[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


class HeldTable(TableModel):
    """Answers as the model in the future `whole` does, from shards that its worker makes."""

    values: Any

    @classmethod
    def of(cls, client: Any, whole: Any) -> "HeldTable":
        """Fetch all but the rows of a model on the cluster."""
        state, names = submit(client, without_features, whole).result()
        model = cls.__new__(cls)
        vars(model).update(state, place=Place(client))
        model.values = _HeldValues(client, whole, state["values"], names)
        return model

    @cached_property
    def predictor(self) -> Classifier | Regressor:
        if not isinstance(held := self.values, _HeldValues):
            return super().predictor
        points = submit(held.client, _training_points, held.whole)
        row_format = submit(held.client, RowFormat.of, points).result()
        rows = SpreadRows(held.client, [points], np.array([0, len(self.row_numbers)]), row_format)
        return self.predictor_over(
            searcher_at(self.place, rows, self.distance, "auto", self.n_jobs, None)
        )

    def training_data(self, rows: np.ndarray) -> Values:
        if not isinstance(held := self.values, _HeldValues):
            return super().training_data(rows)
        return submit(held.client, TableModel.training_data, held.whole, rows).result()

    def search_on(self, client: Any = None, device: Any = None) -> Self:
        if (place := Place.of(client, device)) != self.place:
            check_place(place)
            self.values = dict(self.values)
        return super().search_on(client, device)

    def __reduce__(self) -> tuple[Any, ...]:
        return object.__new__, (TableModel,), self.__getstate__() | {"values": dict(self.values)}
