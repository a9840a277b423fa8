"""Rows with targets: the models behind the estimators and the command line."""

from collections.abc import Sequence
from copy import copy
from typing import Any, TypeVar

import numpy as np

from nearkin.kernels.places import Shares
from nearkin.kernels.selection import Neighborhoods
from nearkin.kernels.vote import Ballots
from nearkin.predict.evidence import Evidence
from nearkin.predict.rule import Rule
from nearkin.predict.targets import Amounts, ClassWeight, Labels
from nearkin.predict.voters import Voters
from nearkin.search.queries import AnyQueries
from nearkin.search.searcher import Searcher
from nearkin.search.segmented import Segmented


def _columns(searcher: Searcher, y: np.ndarray) -> np.ndarray:
    searcher.check_targets(y)
    return y.reshape(len(y), -1).T


class Classifier:
    """Answers by vote.

    Parameters
    ----------
    searcher : Searcher
        The training rows.
    codes : ndarray of shape (n_rows,) or (n_rows, n_outputs)
        Each row's class number. Results have a column, or a list item, for each output if this
        has two dimensions.
    n_classes : int or sequence of int
        For each output.
    sample_weight : ndarray of shape (n_rows,), optional
    class_weights : sequence, optional
        For each output, a factor for each class, "balanced" or None.
    n_jobs : int, optional
    """

    def __init__(
        self,
        searcher: Searcher,
        codes: np.ndarray,
        n_classes: int | Sequence[int],
        sample_weight: np.ndarray | None = None,
        class_weights: Sequence[ClassWeight] = (),
        n_jobs: int | None = None,
    ) -> None:
        columns = _columns(searcher, codes)
        self.voters, self._flat = Voters(searcher, sample_weight, n_jobs), codes.ndim == 1
        weights = class_weights or [None] * len(columns)
        self.outputs = [
            Labels(column, int(count), self.voters, weight)
            for column, count, weight in zip(
                columns, np.atleast_1d(n_classes), weights, strict=True
            )
        ]

    def on(
        self, searcher: Searcher, weights: np.ndarray | None, n_jobs: int | None
    ) -> "Classifier":
        """Give the same model with another searcher of the same rows, which have these weights."""
        codes = np.stack([labels.codes for labels in self.outputs], axis=1)
        counts = [labels.n_classes for labels in self.outputs]
        factors = [labels.class_weight for labels in self.outputs]
        codes = codes[:, 0] if self._flat else codes
        return Classifier(searcher, codes, counts, weights, factors, n_jobs)

    def targets(self) -> np.ndarray:
        """Give the first output's class number for each row that is searched."""
        return self.outputs[0].codes[self.voters.kept]

    def vote(
        self, X: AnyQueries, rule: Rule, n_jobs: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Give each query's winning class number, or -1 if it has no neighbour, and its share."""
        queries = self.voters.queries(X, rule.k)
        shape = len(self.outputs), len(queries)
        winners, support = np.empty(shape, np.intp), np.zeros(shape)
        winners.fill(-1)

        def count(positions: np.ndarray, shares: Shares, _: Neighborhoods) -> None:
            for output, labels in enumerate(self.outputs):
                ballots = labels.vote(shares, rule.vote_ties)
                winners[output].put(positions, ballots.classes.take(ballots.winners))
                support[output].put(positions, ballots.shares.take(ballots.winners))

        self.voters.share(queries, rule, count, n_jobs)
        return (winners[0], support[0]) if self._flat else (winners.T, support.T)

    def probabilities(self, X: AnyQueries, rule: Rule, n_jobs: int | None = None) -> Any:
        """Give every class's share of each query's vote."""
        queries = self.voters.queries(X, rule.k)
        tables = [np.zeros((len(queries), labels.n_classes)) for labels in self.outputs]

        def count(positions: np.ndarray, shares: Shares, _: Neighborhoods) -> None:
            for table, labels in zip(tables, self.outputs, strict=True):
                rows, classes, support = _triples(labels.vote(shares, rule.vote_ties), positions)
                table[rows, classes] = support

        self.voters.share(queries, rule, count, n_jobs)
        return tables[0] if self._flat else tables

    def evidence(
        self, X: AnyQueries, rule: Rule, n_jobs: int | None = None, counted: int = 0
    ) -> Evidence:
        """Give the first output's votes, and its agreement among up to `counted` neighbours."""
        queries, labels = self.voters.queries(X, rule.k), self.outputs[0]
        evidence, votes = Evidence.blank(len(queries), True, counted), []

        def count(positions: np.ndarray, shares: Shares, found: Neighborhoods) -> None:
            ballots = labels.vote(shares, rule.vote_ties)
            winners = ballots.classes.take(ballots.winners)
            evidence.predicted.put(positions, winners)
            evidence.firmness.put(positions, ballots.shares.take(ballots.winners))
            evidence.nearest.put(positions, found.distances.take(found.starts[:-1]))
            if counted:
                evidence.agreement[positions] = labels.agreement(found, winners, counted)
            votes.append(_triples(ballots, positions))

        self.voters.share(queries, rule, count, n_jobs, counted)
        return Evidence(*evidence[:-3], *map(np.concatenate, zip(*votes, strict=True)))


def _triples(ballots: Ballots, positions: np.ndarray) -> tuple[np.ndarray, ...]:
    queries = positions.repeat(ballots.starts[1:] - ballots.starts[:-1])
    return queries, ballots.classes[: len(queries)], ballots.shares[: len(queries)]


class Regressor:
    """Answers by weighted mean or local linear fit.

    Parameters
    ----------
    searcher : Searcher
        The training rows.
    values : ndarray of shape (n_rows,) or (n_rows, n_outputs)
        Each row's targets. Predictions have as many dimensions.
    sample_weight : ndarray of shape (n_rows,), optional
    n_jobs : int, optional
    """

    def __init__(
        self,
        searcher: Searcher,
        values: np.ndarray,
        sample_weight: np.ndarray | None = None,
        n_jobs: int | None = None,
    ) -> None:
        columns = _columns(searcher, values)
        self.voters, self.flat = Voters(searcher, sample_weight, n_jobs), values.ndim == 1
        self.outputs = [Amounts(column, self.voters) for column in columns]

    def on(self, searcher: Searcher, weights: np.ndarray | None, n_jobs: int | None) -> "Regressor":
        """Do as `Classifier.on` does."""
        values = np.stack([output.values for output in self.outputs], axis=1)
        return Regressor(searcher, values[:, 0] if self.flat else values, weights, n_jobs)

    def targets(self) -> np.ndarray:
        """Give the first output's number for each row that is searched."""
        return self.outputs[0].values[self.voters.kept]

    def predict(self, X: AnyQueries, rule: Rule, n_jobs: int | None = None) -> np.ndarray:
        """Give each query's number, or NaN if it has no neighbour."""
        queries = self.voters.queries(X, rule.k)
        answers = np.full((len(queries), len(self.outputs)), np.nan)

        def average(positions: np.ndarray, shares: Shares, _: Neighborhoods) -> None:
            shares = self.voters.tilt(shares, queries, positions, rule)
            for output, values in enumerate(self.outputs):
                answers[positions, output] = values.clip(values.mean(shares), shares.found.own_rows)

        self.voters.share(queries, rule, average, n_jobs)
        return answers[:, 0] if self.flat else answers

    def evidence(
        self, X: AnyQueries, rule: Rule, n_jobs: int | None = None, counted: int = 0
    ) -> Evidence:
        """Give the first output's answers and its neighbours' spread. Nothing is `counted`."""
        queries, values = self.voters.queries(X, rule.k), self.outputs[0]
        evidence = Evidence.blank(len(queries), False)

        def average(positions: np.ndarray, shares: Shares, found: Neighborhoods) -> None:
            answers = values.mean(shares)
            evidence.firmness.put(positions, values.spread(shares, answers))
            if rule.degree:
                answers = values.mean(self.voters.tilt(shares, queries, positions, rule))
            evidence.predicted.put(positions, values.clip(answers, found.own_rows))
            evidence.nearest.put(positions, found.distances.take(found.starts[:-1]))

        self.voters.share(queries, rule, average, n_jobs)
        return evidence


Predictor = TypeVar("Predictor", Classifier, Regressor)


def extended(predictor: Predictor, searcher: Searcher, targets: np.ndarray) -> Predictor | None:
    """Give the predictor for a searcher that `with_rows` made, with no pass over the old rows.

    `targets` has the new rows' class codes or numbers. If such a pass is needed, this gives None.
    """
    if not isinstance(searcher, Segmented) or predictor.voters.masses.rows.size:
        return None
    longer, columns = copy(predictor), targets.reshape(len(targets), -1).T
    longer.voters = Voters(searcher, None, None)
    pairs = zip(predictor.outputs, columns, strict=True)
    longer.outputs = [output.extended(column, longer.voters) for output, column in pairs]
    return longer
