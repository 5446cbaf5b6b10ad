"""Different models fitted on the same rows, whose answers are averaged."""

from typing import Any

import numpy as np

from workings.base.estimator import Classifier, Regressor
from workings.base.explaining import contributions_of
from workings.base.members import fitted, predictions_of
from workings.base.parameters import FLAG, N_JOBS, NONE, NUMBERS, one_of
from workings.engines.compiling import Array
from workings.engines.ties import settle_ties
from workings.ensembles import voting_working
from workings.ensembles.answers import offers, votes_of
from workings.ensembles.ensemble import VERBOSE
from workings.ensembles.named import PAIRS, NamedEnsemble, is_dropped
from workings.notices import report_progress
from workings.reasons.contributions import Contributions, Question, averaged
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.training import TrainingData

_RULES = {"estimators": PAIRS, "weights": NONE | NUMBERS, "n_jobs": N_JOBS, "verbose": VERBOSE}


class BaseVoting(NamedEnsemble):
    _read_when_predicting = "weights", "voting", "flatten_transform"
    weights: Any
    verbose: bool

    @property
    def is_soft(self) -> bool:
        return False

    def _weights_for(self, pairs: Any) -> list[float]:
        weights = [1.0] * len(pairs) if self.weights is None else self.weights
        if not NUMBERS.accepts(weights) or len(weights) != len(pairs):
            raise ValueError(
                f"weights must have a number from 0 up for each of the {len(pairs)} estimators, "
                f"but it is {weights!r}."
            )
        kept = [float(w) for w, (_, m) in zip(weights, pairs, strict=True) if not is_dropped(m)]
        if not 0 < sum(kept) < np.inf:
            raise ValueError("The weights of the estimators that vote must have a sum above 0.")
        return kept

    @property
    def member_weights(self) -> list[float]:
        """Those of `estimators_`. They can be changed without a new fit."""
        return self._weights_for(self.fitted_params_["estimators"])

    def check_parameters(self) -> None:
        super().check_parameters()
        self._weights_for(self.estimators)
        self._require_probabilities(self.estimators)

    def _require_probabilities(self, pairs: Any) -> None:
        for name, model in pairs if self.is_soft else ():
            if not (is_dropped(model) or offers(model, "predict_proba")):
                raise ValueError(
                    f"Soft voting needs probabilities, and {name!r} has none. Use voting='hard'."
                )

    def _learn_members(self, data: TrainingData) -> None:
        def fit(pair: tuple[str, Any]) -> Any:
            report_progress(f"Voting: fitting {pair[0]}", self.verbose)
            return fitted(pair[1], data, None)

        pairs = list(zip(self.member_names, self._templates, strict=True))
        self._members = self._map(fit, pairs, data.table)

    def ballots(self, table: Encoded) -> list[Array]:
        """What each member says, with shape (rows, classes), or (rows, 1) for an amount."""
        self._require_probabilities(zip(self.member_names, self._members, strict=True))
        return self._map(
            lambda member: votes_of(member, table, self._classes, self.is_soft),
            self._members,
            table,
        )

    def average(self, ballots: list[Array]) -> Array:
        weights = self.member_weights
        total = np.zeros(ballots[0].shape)
        for weight, ballot in zip(weights, ballots, strict=True):
            total += ballot if weight == 1 else weight * ballot
        total /= sum(weights)
        if self._classes is not None:
            settle_ties(total)
        return total

    @property
    def _sums_reasons(self) -> bool:
        return self._members_are_ours and self._classes is None  # Soft voting may be made hard.

    def contributions(self, question: Question) -> Contributions:
        if not (self._members_are_ours and (self.is_soft or self._classes is None)):
            return super().contributions(question)  # type: ignore[safe-super]
        parts = [contributions_of(member, question, self._classes) for member in self._members]
        return averaged(parts, np.array(self.member_weights))

    def transform(self, X: Any) -> Array:
        """Each member's prediction, with shape (n_rows, n_members).

        A class is its position in `classes_`. Soft voting gives the members' probabilities side
        by side or, without `flatten_transform`, with shape (n_members, n_rows, n_classes).
        """
        table = self._encode(X)
        if self.is_soft:
            ballots = self.ballots(table)
            return np.hstack(ballots) if self._is_flat else np.array(ballots)
        return np.column_stack(
            self._map(lambda one: predictions_of(one, table, self._classes), self._members, table)
        )

    @property
    def _is_flat(self) -> bool:
        return not self.is_soft or getattr(self, "flatten_transform", True)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        self.require_fitted()
        if not self._is_flat:
            raise ValueError("With flatten_transform=False, transform gives no columns to name.")
        widths = [len(self.classes_) if self.is_soft else 1] * len(self._members)
        return np.array(self._output_names(widths, input_features)[0], object)

    def _fit_working(self, data: TrainingData, record: None) -> Working:
        return voting_working.of_fit(self, data)

    def _prediction_working(self, row: Encoded) -> Working:
        return voting_working.of_prediction(self, row)


class VotingClassifier(BaseVoting, Classifier):
    """The class with the most votes, or the highest mean probability. A tie goes to the first.

    Parameters
    ----------
    estimators : list of (str, classifier)
        Ours or scikit-learn's. "drop" in place of a classifier leaves it out.
    voting : {"hard", "soft"}, default="hard"
        Count the members' choices, or average their probabilities. Only "soft" has `predict_proba`.
    weights : list of float, optional
        One for each of `estimators`.
    n_jobs : int, optional
        The most threads to use. By default, one for each core.
    flatten_transform, verbose
        As in scikit-learn.

    Attributes
    ----------
    estimators_ : list of classifiers
    named_estimators_ : Bunch

    Examples
    --------
    >>> import workings as wk
    >>> penguins = wk.load_sample("penguins")
    >>> X, y = penguins.drop("species"), penguins["species"]
    >>> members = [("bayes", wk.NaiveBayes()), ("logistic", wk.LogisticRegression())]
    >>> wk.VotingClassifier(members, voting="soft").fit(X, y).predict(X[:2]).tolist()
    ['Adelie', 'Adelie']
    """

    _rules = _RULES | {"voting": one_of("hard", "soft"), "flatten_transform": FLAG}
    voting: str

    def __init__(
        self,
        estimators: Any,
        *,
        voting: str = "hard",
        weights: Any = None,
        n_jobs: int | None = None,
        flatten_transform: bool = True,
        verbose: bool = False,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def is_soft(self) -> bool:
        return isinstance(self.voting, str) and self.voting == "soft"

    @property
    def _has_probabilities(self) -> bool:
        return self.is_soft

    def probabilities_encoded(self, table: Encoded) -> Array:
        return self.average(self.ballots(table))


class VotingRegressor(BaseVoting, Regressor):
    """The mean of the members' predictions.

    The parameters and attributes are those of `VotingClassifier`.

    Examples
    --------
    >>> import workings as wk
    >>> members = [("line", wk.LinearRegression()), ("tree", wk.DecisionTreeRegressor())]
    >>> wk.VotingRegressor(members).fit([[0], [1], [2]], [0, 2, 4]).predict([[4]]).round(6).tolist()
    [6.0]
    """

    _rules = _RULES

    def __init__(
        self,
        estimators: Any,
        *,
        weights: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self._keep_parameters(locals())

    def predict_encoded(self, table: Encoded) -> Array:
        return self.average(self.ballots(table))[:, 0]
