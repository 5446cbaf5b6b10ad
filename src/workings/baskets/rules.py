"""`AssociationRules` and `association_rules`."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar, Self

import polars as pl

from workings.base.model import Facts, Model, State
from workings.base.parameters import NONE, NOT_NEGATIVE, Rule, number, one_of, whole
from workings.baskets import rule_working, storage
from workings.baskets.choice import Mined, with_workable_support
from workings.baskets.contents import NOMINAL_FORM, Baskets
from workings.baskets.itemsets import SEARCH_RULES, SUPPORT
from workings.baskets.layouts import LAYOUTS, Layout
from workings.baskets.limits import MAX_RESULTS, Limit
from workings.baskets.mining import confident_rules, find_frequent, least_count
from workings.baskets.reading import read_baskets
from workings.baskets.results import rules_frame
from workings.baskets.suggestions import Adviser, Suggestions
from workings.steps.working import Working

_COLUMN = NONE | Rule("a column's name", lambda value: isinstance(value, str))


class AssociationRules(Model):
    """Rules such as "baskets with bread and jam tend to have butter", to keep and to ask.

    Parameters
    ----------
    min_support : float, int or "auto", default="auto"
        A share of the baskets or, if a whole number, a count of them. "auto" lowers it by round
        steps until 100 rules have a lift of 1.2 or more, or the results become too many.
    min_confidence : float, default=0.5
    min_lift : float, default=0
    max_size : int, optional
        The most items in a rule, on both sides together.
    max_consequent : int, optional
        The most items that a rule may lead to.
    layout, basket, item, max_results, n_jobs
        As for `frequent_itemsets`.

    Attributes
    ----------
    rules_, itemsets_ : polars.DataFrame
        As `association_rules` and `frequent_itemsets` give.
    items_ : list
        Every item that was met, frequent or not.
    n_baskets_, min_count_ : int

    Examples
    --------
    >>> import workings as wk
    >>> baskets = [["tea", "milk"], ["tea", "milk", "jam"], ["tea"], ["jam"]]
    >>> model = wk.AssociationRules(min_support=0.5).fit(baskets)
    >>> model.recommend(["milk"]).select("item", "antecedent", "confidence").rows()
    [('tea', ['milk'], 1.0)]
    """

    _rules: ClassVar[Mapping[str, Rule]] = {
        "min_support": SUPPORT | one_of("auto"),
        "min_confidence": number(0, 1, "[]"),
        "min_lift": NOT_NEGATIVE,
        "max_consequent": NONE | whole(1),
        "layout": one_of(*LAYOUTS),
        "basket": _COLUMN,
        "item": _COLUMN,
        **SEARCH_RULES,
    }

    def __init__(
        self,
        min_support: float | str = "auto",
        min_confidence: float = 0.5,
        *,
        min_lift: float = 0.0,
        max_size: int | None = None,
        max_consequent: int | None = None,
        layout: str = "auto",
        basket: str | None = None,
        item: str | None = None,
        max_results: int = MAX_RESULTS,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, baskets: Any, y: None = None) -> Self:
        """Mine baskets in any form that `frequent_itemsets` takes. `y` is there for pipelines."""
        with self.fitting():
            self._learn(self._read(baskets))
        return self

    def show_fit(self, baskets: Any) -> Working:
        """Fit, and return the frequent sets level by level, and each rule's arithmetic."""
        with self.fitting():
            self._learn(found := self._read(baskets))
        limit = Limit(self.max_results, found.options)
        kinds = {
            kind: find_frequent(found, self.min_count_, kind, self.max_size, limit, self.n_jobs)
            for kind in ("closed", "maximal")
        }
        frequent, rules = self.mined_
        return rule_working.fit_working(found, frequent, kinds, rules, self.fitted_params_)

    def _read(self, baskets: Any) -> Baskets:
        return read_baskets(baskets, Layout(self.layout, self.basket, self.item))

    def _learn(self, baskets: Baskets) -> None:
        def mine(min_count: int, max_results: int) -> Mined:
            limit = Limit(max_results, baskets.options)
            frequent = find_frequent(baskets, min_count, "all", self.max_size, limit, self.n_jobs)
            demands = self.min_confidence, self.min_lift, self.max_consequent
            return frequent, confident_rules(frequent, *demands, limit)

        if isinstance(self.min_support, str):
            self.mined_ = with_workable_support(baskets.n_baskets, self.max_results, mine)
        else:
            self.mined_ = mine(least_count(self.min_support, baskets.n_baskets), self.max_results)
        self.items_, self._is_nominal = sorted(baskets.labels), baskets.form == NOMINAL_FORM
        for stale in ("rules_", "itemsets_", "_adviser"):
            self.__dict__.pop(stale, None)

    @property
    def n_baskets_(self) -> int:
        self.require_fitted()
        return self.mined_[0].n_baskets

    @property
    def min_count_(self) -> int:
        self.require_fitted()
        return self.mined_[0].min_count

    @cached_property
    def itemsets_(self) -> pl.DataFrame:
        self.require_fitted()
        return self.mined_[0].frame()

    @cached_property
    def rules_(self) -> pl.DataFrame:
        self.require_fitted()
        return rules_frame(*self.mined_)

    @cached_property
    def _adviser(self) -> Adviser:
        self.require_fitted()
        return Adviser(*self.mined_, self.items_, self._is_nominal)

    def _suggest(self, basket: Any, n: int) -> Suggestions:
        whole(1).check("n", n)
        return self._adviser.suggest(basket)

    def recommend(self, basket: Any, n: int = 5) -> pl.DataFrame:
        """Up to `n` items to add to a basket, the surest first, each with its best rule.

        The basket is a list of items, or one row of a table like the training table.
        """
        found, frequent = self._suggest(basket, n), self.mined_[0]
        rules = rules_frame(frequent, found.applying[found.best[:n]]).drop("consequent")
        return rules.insert_column(0, frequent.named(found.items[found.best[:n]]).alias("item"))

    def show_prediction(self, basket: Any, n: int = 5) -> Working:
        """The rules that apply to a basket, and the arithmetic behind what `recommend` gives."""
        found = self._suggest(basket, n)
        return rule_working.suggestion_working(self.mined_[0], found, n)

    def show_rule(self, antecedent: Any, consequent: Any) -> Working:
        """The arithmetic of any rule whose items are frequent together, even if it was not kept."""
        return rule_working.rule_working(*self._adviser.rule_of(antecedent, consequent))

    def saved_facts(self) -> Facts:
        return {"items": self.items_, "nominal": self._is_nominal}

    def restore_facts(self, facts: Facts) -> None:
        self.items_ = storage.checked_items(facts)
        self._is_nominal = facts["nominal"] is True

    def saved_state(self) -> State:
        return storage.state_of(*self.mined_, self.items_)

    def restore_state(self, state: State) -> None:
        self.mined_ = storage.restored(state, self.items_)


def association_rules(
    baskets: Any, min_support: float | str = "auto", min_confidence: float = 0.5, **settings: Any
) -> pl.DataFrame:
    """The rules that enough baskets bear out. The parameters are those of `AssociationRules`.

    Returns
    -------
    polars.DataFrame
        `antecedent`, `consequent`, `count`, `support`, `confidence`, `lift` and `conviction`, by
        falling confidence. Conviction is infinite for a rule that is never wrong, and missing
        where every basket has the consequent.

    Examples
    --------
    >>> import workings as wk
    >>> wk.association_rules([["tea", "milk"], ["tea"], ["jam"], ["milk", "tea"]], 0.5, 0.8).rows()
    [(['milk'], ['tea'], 2, 0.5, 1.0, 1.3333333333333333, inf)]
    """
    return AssociationRules(min_support, min_confidence, **settings).fit(baskets).rules_
