"""A classifier that chooses which rows are worth labelling."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.exceptions import NotFittedError

from workings.base.estimator import State
from workings.base.foreign import with_origin
from workings.base.model import Facts
from workings.base.parameters import FLAG, one_of, whole
from workings.engines.compiling import Array
from workings.ensembles.members import member_seeds, name_of
from workings.ensembles.repeats import warning_once
from workings.labelling import active_working
from workings.labelling.asking import Asker, Query
from workings.labelling.confidence import has_confidence
from workings.labelling.doubt import STRATEGIES
from workings.labelling.pool import Pool, whole_numbers
from workings.labelling.pool_classifier import POOL_RULES, PoolClassifier
from workings.labelling.simulation import Simulation, simulate
from workings.notices import counted
from workings.steps.working import Working
from workings.table.encoding import learn_table
from workings.table.schema import Schema
from workings.table.target import read_target
from workings.table.training import TrainingData, Unlabelled, unsupervised

_USUAL_MEMBERS = 7


class ActiveLearner(PoolClassifier):
    """`fit` takes a table with some labels or none, `query` names rows, and `teach` labels them.

    It keeps the table, and so does its saved file. Rows are known by their positions in it.

    Parameters
    ----------
    estimator : classifier, optional
        Ours or scikit-learn's. By default, a random forest.
    strategy : {"margin", "least_confidence", "entropy", "committee", "random"}, default="margin"
        Ask where the two likeliest classes are closest, where the likeliest is least likely,
        where the probabilities have most entropy, or where a committee's votes have. Until two
        classes have been seen, all but "random" ask for rows that are far apart.
    diverse : bool, default=True
        Spread a batch out among the most doubtful rows, so that it is not one row many times.
    n_members : int, default=7
        The size of the committee. Each member learns from a resample of the labelled rows.
    random_state : int, optional
        Breaks ties, and seeds an estimator that has no seed of its own.
    n_jobs : int, optional
        For one of our estimators that has no limit of its own.

    Attributes
    ----------
    estimator_ : classifier
        Fitted on the labels so far.
    labels_ : array of shape (n_rows,)
        Objects, with None where there is no label yet.

    Examples
    --------
    >>> import workings as wk
    >>> X, y = [[0], [1], [9], [2], [5], [8]], ["low", "low", "high", None, None, None]
    >>> learner = wk.ActiveLearner(wk.LogisticRegression()).fit(X, y)
    >>> learner.query().tolist()
    [4]
    >>> learner.teach([4], ["high"]).predict([[6]]).tolist()
    ['high']
    """

    _rules = POOL_RULES | {"strategy": one_of(*STRATEGIES), "diverse": FLAG, "n_members": whole(2)}
    _read_when_predicting = "strategy", "diverse", "n_members"
    _may_lack_member = True
    strategy: str
    diverse: bool
    n_members: int

    def __init__(
        self,
        estimator: Any = None,
        *,
        strategy: str = "margin",
        diverse: bool = True,
        n_members: int = _USUAL_MEMBERS,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _training_data(
        self, X: Any, y: Any, sample_weight: Any, extend: bool = False
    ) -> TrainingData:
        """Unlike any other classifier, it can start with no label at all."""
        target = read_target(y, "classification")
        if target.is_labelled.any():
            return super()._training_data(X, y, sample_weight, extend)
        table = with_origin(learn_table(X, self._threads), X)
        if len(target.values) != table.n_rows:
            raise ValueError(f"X has {table.n_rows:,} rows, but y has {len(target.values):,}.")
        every, none = unsupervised(table, sample_weight), np.arange(0)
        weights = None if every.weights is None else every.for_given_rows(every.weights)
        rest = Unlabelled(table, every.given_positions, weights)
        return TrainingData(table.take(none), target.take(none), None, table.n_rows, none, rest)

    def _asker(self, seed: int, strategy: str) -> Asker:
        template = self._within_threads(self._templates[0])
        if strategy not in ("committee", "random") and not has_confidence(template):
            raise ValueError(
                f"{name_of(template)} gives no probabilities or scores, which the strategy "
                f"{strategy!r} needs. Use the strategy 'committee'."
            )
        return Asker(template, strategy, bool(self.diverse), self.n_members, seed)

    def check_parameters(self) -> None:
        super().check_parameters()
        if self.n_members != _USUAL_MEMBERS and self.strategy != "committee":
            raise ValueError("n_members is for strategy='committee'.")

    def _learn_pool(self, pool: Pool, data: TrainingData) -> None:
        (self._seed,) = member_seeds(self.random_state, 1)
        self._n_given = max(data.n_given, pool.table.n_rows)
        every = np.arange(pool.table.n_rows)  # A copy, since it may be the user's own memory.
        self._adopt(replace(pool, table=pool.table.take(every), target=pool.target.take(every)))

    def _adopt(self, pool: Pool) -> None:
        member = self._asker(self._seed, self.strategy).fit(pool)
        self._pool, self.classes_ = pool, pool.classes
        self._members = [] if member is None else [member]

    @property
    def member(self) -> Any:
        self.require_fitted()
        if not self._members:
            raise NotFittedError(
                f"{counted(len(self._pool.labelled), 'label is', 'labels are')} too few for "
                f"{name_of(self._templates[0])} to predict from. Use query, and then teach."
            )
        return self._members[0]

    @property
    def labels_(self) -> Array:
        self.require_fitted()
        pool = self._pool
        labels = np.full(self._n_given, None, object)
        labels[pool.places] = np.array([*pool.classes.tolist(), None], object)[pool.target.values]
        return labels

    def _ask(self, n_rows: int, exclude: Any) -> Query:
        self.require_fitted()
        self.check_parameters()
        whole(1).check("n_rows", n_rows)
        is_open = ~self._pool.target.is_labelled
        is_open[self._pool.find(exclude)] = False
        asker, member = self._asker(self._seed, self.strategy), next(iter(self._members), None)
        return warning_once(asker.choose, self._pool, member, np.flatnonzero(is_open), n_rows)

    def query(self, n_rows: int = 1, *, exclude: Any = ()) -> Array:
        """The positions of the unlabelled rows most worth a label, the best first.

        There are fewer if fewer are left. `exclude` has the positions of rows not to ask about.
        """
        rows = self._ask(n_rows, exclude).rows
        return self._pool.places[rows]

    def show_query(self, n_rows: int = 1, *, exclude: Any = ()) -> Working:
        """The calculation behind `query`."""
        query = self._ask(n_rows, exclude)
        return active_working.of_query(self, self._pool, query)

    def teach(self, rows: Any, labels: Any) -> Self:
        """Label the rows at these positions, and fit again. A missing label takes one back."""
        self.require_fitted()
        is_single = np.ndim(labels) == 0
        pool = self._pool.with_labels(self._pool.find(rows), [labels] if is_single else labels)
        with self.fitting():
            warning_once(self._adopt, pool)
        return self

    def simulate(
        self,
        X: Any,
        y: Any,
        budget: int = 100,
        *,
        batch_size: int | None = None,
        strategies: Any = None,
        repeats: int = 5,
    ) -> Simulation:
        """Hide a table's labels, reveal those that are asked for, and score on held-out rows.

        The learner itself is not changed.

        Parameters
        ----------
        X, y : table and labels
            Rows with no label are left out. Each repeat holds out 30% of the others.
        budget : int, default=100
            The most labels to reveal.
        batch_size : int, optional
            How many to reveal at a time. By default, a twentieth of the budget.
        strategies : list of str, optional
            By default, this learner's. "random" is always tried too.
        repeats : int, default=5
        """
        self.check_parameters()
        wanted = [strategies] if isinstance(strategies, str) else strategies or [self.strategy]
        names = [self._rules["strategy"].check("A strategy", name) for name in wanted]
        askers = [self._asker(0, name) for name in dict.fromkeys([*names, "random"])]
        data = super()._training_data(X, y, None)
        self._refuse_sparse(data.table)
        seeds = member_seeds(self.random_state, whole(1).check("repeats", repeats))
        return warning_once(simulate, data, askers, seeds, budget, batch_size)

    def _fit_working(self, data: TrainingData, record: None) -> Working:
        return self.show_query()

    def restore_facts(self, facts: Facts) -> None:
        if facts["classes"]["labels"]:
            return super().restore_facts(facts)
        return self.remember(Schema.from_json(facts["schema"]), str(facts["target"]), np.empty(0))

    def saved_state(self) -> State:
        sizes = {"seed": np.array([self._seed], float), "n_given": np.array([self._n_given], float)}
        return {**super().saved_state(), **self._pool.to_state(), **sizes}

    def restore_state(self, state: State) -> None:
        super().restore_state(state)
        self._pool = Pool.from_state(state, self.schema_, self.target_name_, self.classes_)
        (self._seed,) = whole_numbers(state, "seed", 0, 2**31).tolist()
        (self._n_given,) = whole_numbers(
            state, "n_given", self._pool.places[-1] + 1, 2**31
        ).tolist()
