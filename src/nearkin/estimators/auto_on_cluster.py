"""Fitting an Auto model on a worker, so that a Dask table never comes to this process."""

import warnings
from copy import copy
from typing import Any

from nearkin.estimators.foreign import in_memory
from nearkin.model.table import TableModel
from nearkin.model.table_held import HeldTable
from nearkin.search.cluster.workers import check_room_on_one, send, submit

Fitted = tuple[TableModel, dict[str, Any], list[Warning | str]]


def fit_on_cluster(estimator: Any, X: Any, y: Any, groups: Any) -> None:
    """Do as `estimator.fit` does. It is one task, so Dask repeats it if its worker is lost."""
    client, X = estimator.client, estimator.client.persist(X)
    size = X.memory_usage(deep=True).sum() if hasattr(X, "columns") else X.nbytes
    check_room_on_one(client, in_memory(size, client))
    alone = copy(estimator)
    alone.client = None
    vars(alone).pop("model_", None)
    given = send(client, (in_memory(y, client), in_memory(groups, client)), None)
    fitted = submit(client, _fit, alone, client.compute(X), given)
    attributes, cautions = submit(client, _all_but_the_model, fitted).result()
    vars(estimator).pop("feature_names_in_", None)
    vars(estimator).update(attributes, model_=HeldTable.of(client, submit(client, _model, fitted)))
    for caution in cautions:
        warnings.warn(caution, stacklevel=3)


def _fit(estimator: Any, X: Any, given: tuple[Any, Any]) -> Fitted:
    with warnings.catch_warnings(record=True, action="always") as caught:
        attributes = {k: v for k, v in vars(estimator.fit(X, *given)).items() if k.endswith("_")}
    model = attributes.pop("model_")
    vars(model).pop("predictor", None)  # the shards will have an index of their own
    return model, attributes, [each.message for each in caught]


def _model(fitted: Fitted) -> TableModel:
    return fitted[0]


def _all_but_the_model(fitted: Fitted) -> tuple[Any, ...]:
    return fitted[1:]
