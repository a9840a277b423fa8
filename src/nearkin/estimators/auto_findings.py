"""What a fitted Auto model says of its settings, its score, its columns and its rows."""

from typing import Any

import numpy as np
import polars as pl
from sklearn.utils.validation import check_is_fitted

from nearkin.model.table import TableModel


class AutoFindings:
    """The read-only attributes of `AutoClassifier` and `AutoRegressor`."""

    model_: TableModel
    _answers: Any

    @property
    def n_neighbors_(self) -> int:
        """The chosen k."""
        return self.model_.rule.n_neighbors

    @property
    def best_params_(self) -> dict[str, Any]:
        """The chosen settings."""
        model, rule = self.model_, self.model_.rule
        chosen = {"n_neighbors": rule.n_neighbors, "weights": rule.weights, "metric": model.metric}
        smoother = {} if model.target.vocabulary else {"degree": rule.degree}
        return chosen | smoother | {"learn_metric": model.is_supervised}

    @property
    def cv_scores_(self) -> dict[str, Any]:
        """The out-of-fold scores that ``nearkin fit`` prints, with a standard error."""
        return dict(self.model_.report["validation"]["scores"])

    @property
    def cv_predictions_(self) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the rows that were held out, ascending, and their predictions."""
        rows = self._positions(self.model_.held_out.rows)
        order = np.argsort(rows)
        return rows[order], self._answers(self.model_.out_of_fold.predicted[order])

    @property
    def feature_importances_(self) -> np.ndarray:
        """How much the answers depend on each original column; 0 for one that was left out."""
        shares = self.model_.report["importances"]
        return np.array([shares.get(c.name, 0.0) for c in self.model_.schema.columns[:-1]])

    @property
    def report_(self) -> pl.DataFrame:
        """For each column: how it was read, its importance, and if it gives the target away."""
        columns, giveaways = self.model_.schema.columns[:-1], self.model_.report["giveaways"]
        rows = [
            (column.name, column.kind, share, column.name in giveaways, column.note)
            for column, share in zip(columns, self.feature_importances_, strict=True)
        ]
        return pl.DataFrame(
            rows, ["column", "kind", "importance", "giveaway", "note"], orient="row"
        )

    @property
    def ids_(self) -> np.ndarray:
        """The identifier of the row at each position: its id cell, or its number from 0."""
        check_is_fitted(self)
        model, roster = self.model_, self.model_.roster
        if model.ids is None:
            return roster.every_number
        if len(roster) == len(model.ids):
            return model.ids_
        ids = np.full(len(roster), None)  # a row whose image could not be read keeps its position
        ids[roster.positions(model.row_numbers)] = model.ids.to_numpy()
        return ids

    @property
    def refit_due_(self) -> str | None:
        """Why the model should be fitted again, after rows were added or removed."""
        return self.model_.refit_due_

    def _positions(self, rows: np.ndarray) -> np.ndarray:
        return self.model_.roster.positions(self.model_.row_numbers[rows])
