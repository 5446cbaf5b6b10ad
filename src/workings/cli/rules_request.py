"""What `workings rules` does with its arguments."""

import math
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from workings.base.saving import load, save
from workings.baskets import summary
from workings.baskets.contents import Baskets
from workings.baskets.layouts import Layout
from workings.baskets.limits import Limit, TooManyResultsError
from workings.baskets.mining import find_frequent, least_count
from workings.baskets.reading import read_baskets
from workings.baskets.results import Frequent, rules_frame
from workings.baskets.rules import AssociationRules
from workings.cli import inputs, outputs
from workings.cli.terminal import notice, print_json, progress
from workings.engines.baskets.database import item_counts
from workings.files.samples import SAMPLE_GAPS, sample_file
from workings.files.writing import output_format, write_table
from workings.notices import counted
from workings.steps.working import Working

_RULES_SHOWN, _SUGGESTIONS = 20, 5


class _Answer(NamedTuple):
    name: str
    frequent: Frequent
    table: Callable[[], pl.DataFrame]
    document: Working


def _share(text: str, flag: str, may_count: bool) -> float:
    if may_count and text.isdecimal() and int(text):
        return int(text)
    try:
        value = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        value = math.nan
    if not 0 <= value <= 1 or (may_count and not value):
        count = ", or a count of baskets" * may_count
        raise ValueError(f"{flag} takes a share such as 0.2 or 20%{count}, not {text!r}.")
    return round(value, 15)


def _is_model(file: str) -> bool:
    if not Path(file).is_file() or not zipfile.is_zipfile(file):
        return False
    return zipfile.Path(file, "model.json").exists()


@dataclass(frozen=True)
class Request:
    file: str
    mining: dict[str, Any]  # The model's parameters that were given.
    reading: dict[str, Any]
    recommend: str | None
    itemsets: str | None
    steps: bool
    sort: str | None
    top: int | None
    output: Path | None
    save: Path | None
    report: Path | None
    as_json: bool

    def _refuse(self, names: list[str], reason: str) -> None:
        given = vars(self) | self.mining | self.reading
        for name in names:
            if given.get(name) is not None and (name != "steps" or self.steps):
                raise ValueError(f"--{name.replace('_', '-')} has no use {reason}.")

    def _model(self) -> AssociationRules:
        settings = dict(self.mining)
        for name in settings.keys() & {"min_support", "min_confidence"}:
            settings[name] = _share(
                settings[name], f"--{name.replace('_', '-')}", name == "min_support"
            )
        return AssociationRules(**settings)

    def _saved_model(self) -> AssociationRules:
        self._refuse([*self.mining, *self.reading], "with rules that are already mined")
        if not isinstance(model := load(self.file), AssociationRules):
            raise ValueError(f"{self.file} is a saved {type(model).__name__}, not saved rules.")
        if self.itemsets not in (None, "all") or (self.steps and self.recommend is None):
            raise ValueError("That needs the baskets themselves, which saved rules do not keep.")
        return model

    def _baskets(self, model: AssociationRules) -> Baskets:
        options = inputs.reading_options(self.reading)
        layout = Layout(model.layout, model.basket, model.item, options)
        if self.file.startswith("sample:"):
            layout = replace(
                layout, options=replace(options, missing=[*options.missing, *SAMPLE_GAPS])
            )
            with resources.as_file(sample_file(self.file.removeprefix("sample:"))) as path:
                baskets = read_baskets(path, layout)
        else:
            baskets = read_baskets(self.file, layout)
        n_items = int((item_counts(baskets.rows, len(baskets.labels)) > 0).sum())
        notice(
            f"Read {counted(baskets.n_baskets, 'basket')} and "
            f"{counted(n_items, 'different item')} from {baskets.form}."
        )
        return baskets

    def _itemsets(self, model: AssociationRules, baskets: Baskets | None, kind: str) -> _Answer:
        if baskets is None:
            frequent = model.mined_[0]
        else:
            is_chosen = model.min_support == "auto"
            min_count = (
                model.min_count_ if is_chosen else least_count(model.min_support, baskets.n_baskets)
            )
            limit = Limit(model.max_results, baskets.options)
            frequent = find_frequent(baskets, min_count, kind, model.max_size, limit, None)
        document = summary.itemsets_summary(frequent, kind, self.top or _RULES_SHOWN)
        return _Answer("itemsets", frequent, frequent.frame, document)

    def _suggestions(self, model: AssociationRules, text: str) -> _Answer:
        basket, frequent, n = inputs.split_list(text), model.mined_[0], self.top or _SUGGESTIONS
        suggested = model.recommend(basket, n)
        if self.steps:
            document = model.show_prediction(basket, n)
        else:
            document = summary.suggestions_summary(
                frequent, suggested, basket, model.fitted_params_
            )
        return _Answer("suggestions", frequent, lambda: suggested, document)

    def _rules(self, model: AssociationRules, working: Working | None) -> _Answer:
        frequent, measure = model.mined_[0], self.sort or "lift"
        rules = summary.in_order(*model.mined_, measure)
        document = working or summary.rules_summary(
            frequent, rules, model.fitted_params_, measure, self.top or _RULES_SHOWN
        )
        return _Answer("rules", frequent, lambda: rules_frame(frequent, rules), document)

    def _find(self) -> tuple[AssociationRules, _Answer]:
        baskets = working = None
        if _is_model(self.file):
            model = self._saved_model()
        else:
            baskets = self._baskets(model := self._model())
            with progress("mining"):
                if self.steps and self.recommend is None:
                    working = model.show_fit(baskets)
                elif self.itemsets is None or model.min_support == "auto":
                    model.fit(baskets)
            if model.min_support == "auto":
                notice(
                    f"Chose a support of {counted(model.min_count_, 'basket')}. "
                    "For another, use --min-support."
                )
        if self.itemsets is not None:
            return model, self._itemsets(model, baskets, self.itemsets)
        if self.recommend is not None:
            return model, self._suggestions(model, self.recommend)
        return model, self._rules(model, working)

    def answer(self) -> None:
        outputs.check_outputs([self.output, self.save, self.report], self.file)
        is_flat = self.output is not None and output_format(self.output) in ("csv", "tsv")
        if self.itemsets is not None:
            for_rules = [
                "min_confidence",
                "min_lift",
                "max_consequent",
                "recommend",
                "steps",
                "sort",
                "save",
            ]
            self._refuse(for_rules, "with --itemsets")
        if self.recommend is not None:
            self._refuse(["sort"], "with --recommend, which puts the surest first")
        try:
            model, found = self._find()
        except TooManyResultsError as error:
            raise ValueError(str(error)) from None
        if self.output is not None:
            table = found.table()
            write_table(summary.flattened(table) if is_flat else table, self.output)
            notice(f"Wrote {counted(table.height, 'row')} to {self.output}.")
        if self.save is not None:
            save(model, self.save)
            notice(f"Saved the rules to {self.save}.")
        if self.report is not None:
            outputs.write_report(self.report, found.document)
        if not self.as_json:
            print(found.document)
            return
        table, frequent = found.table(), found.frequent
        values = {
            "baskets": frequent.n_baskets,
            "min_count": frequent.min_count,
            "min_support": frequent.min_count / frequent.n_baskets,
            found.name: summary.records(table.head(self.top or table.height)),
        }
        print_json(values | ({"working": found.document.to_dict()} if self.steps else {}))
