"""What active learning would have saved on a table whose labels are known."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from workings.base.folds import make_folds
from workings.base.members import predictions_of
from workings.base.parameters import NONE, whole
from workings.engines.compiling import Array
from workings.engines.threads import stop_if_cancelled
from workings.ensembles.members import name_of
from workings.evaluation.uncertainty import margin
from workings.labelling.asking import Asker
from workings.labelling.pool import NO_LABEL, Pool
from workings.notices import counted, report_progress
from workings.steps.blocks import Cell, Step, Table, Text, left_out
from workings.steps.expressions import Number
from workings.steps.figures import Axis, Figure, Line
from workings.steps.shown import Shown
from workings.steps.working import Working
from workings.table.training import TrainingData

if TYPE_CHECKING:
    import polars as pl

_HELD_OUT, _MOST_TEST_ROWS = 0.3, 2000
_USUAL_BATCHES, _MOST_LINES = 20, 10


@dataclass(frozen=True, repr=False)
class Simulation(Shown):
    """Accuracy against labels spent. It prints, shows in a notebook, and has `plot`.

    Attributes
    ----------
    labels : array of shape (n_batches,)
        How many labels had been revealed after each batch.
    accuracies : dict from strategy to array of shape (repeats, n_batches)
        NaN where the labels were still too few for the model.
    """

    model: str
    target: str
    n_tested: int
    labels: Array
    accuracies: Mapping[str, Array]

    @property
    def table(self) -> "pl.DataFrame":
        """The mean accuracy of each strategy, with a row for each number of labels."""
        import polars as pl

        means = {name: own.mean(axis=0) for name, own in self.accuracies.items()}
        return pl.DataFrame({"labels": self.labels} | means, nan_to_null=True)

    def labels_needed(self, strategy: str) -> int | None:
        """After how many labels its mean accuracy stays at or above that of random's last batch."""
        goal = self.accuracies["random"].mean(axis=0)[-1]
        is_there = self.accuracies[strategy].mean(axis=0) >= goal
        stays = np.logical_and.accumulate(is_there[::-1])[::-1]
        return int(self.labels[stays.argmax()]) if stays.any() else None

    def _line(self, name: str) -> Line:
        scores = self.accuracies[name]
        means, half = scores.mean(axis=0), np.array([margin(own, 0) for own in scores.T])
        if len(scores) < 2:
            return Line(name, self.labels, means)
        return Line(name, self.labels, means, (means - half).clip(0), (means + half).clip(None, 1))

    def _verdict(self, name: str) -> str:
        if (needed := self.labels_needed(name)) is None:
            return f"{name} does not reach that."
        return f"{name} does as well from {counted(needed, 'label')} on."

    def document(self) -> Working:
        means = {name: own.mean(axis=0) for name, own in self.accuracies.items()}
        n_steps, repeats = len(self.labels), len(self.accuracies["random"])
        shown = range(n_steps)[:: -n_steps // _MOST_LINES][::-1]
        rows: list[list[Cell]] = [
            [Number(self.labels[at]), *(Number(own[at]) for own in means.values())] for at in shown
        ]
        goal = f"With {self.labels[-1]:,} labels, random reaches {means['random'][-1]:.3f}."
        figure = Figure(
            "Accuracy against labels spent",
            [self._line(name) for name in means],
            Axis("labels"),
            Axis("accuracy", is_share=True),
            "Bands are 95% intervals for the mean over the repeats." * (repeats > 1),
        )
        blocks = [
            Table(["labels", *means], rows),
            *left_out(n_steps, len(rows), "batches"),
            Text(" ".join([goal, *(self._verdict(name) for name in means if name != "random")])),
            figure,
        ]
        about = (
            f"The mean accuracy of {self.model} over {counted(repeats, 'repeat')}, each on "
            f"{counted(self.n_tested, 'held-out row')}. All strategies start from the same batch."
        )
        return Working(f"Active learning of {self.target}", [about], [Step("Accuracy", blocks)])


def _curve(asker: Asker, known: Pool, test: TrainingData, first: Array, spent: Array) -> Array:
    pool = known.with_classes(known.labelled, np.array(NO_LABEL))
    rows, scores, classes = first, np.full(len(spent), np.nan), test.target.classes
    for step, more in enumerate(np.diff(spent, append=spent[-1]).tolist()):
        stop_if_cancelled()
        pool = pool.with_labels(rows, known.classes[known.target.values[rows]])
        if (member := asker.fit(pool)) is not None:
            scores[step] = np.mean(
                predictions_of(member, test.table, classes) == test.target.values
            )
        rows = asker.choose(pool, member, pool.unlabelled, more).rows
    return scores


def simulate(
    data: TrainingData,
    askers: Sequence[Asker],
    seeds: Sequence[int],
    budget: int,
    batch_size: int | None,
) -> Simulation:
    whole(2).check("budget", budget)
    (NONE | whole(1)).check("batch_size", batch_size)
    if data.n_classes < 2:
        raise ValueError(f"The target {data.target.name!r} has one class, so nothing to learn.")
    curves: dict[str, list[Array]] = {asker.strategy: [] for asker in askers}
    for count, seed in enumerate(seeds, 1):
        report_progress(f"Simulating, repeat {count} of {len(seeds)}")
        random, (train, test) = (
            np.random.default_rng(seed),
            make_folds(data, _HELD_OUT, None, seed)[0],
        )
        known, test = Pool.of(data.fold(train)), random.permutation(test)[:_MOST_TEST_ROWS]
        most = min(budget, len(train))
        size = batch_size or -(-most // _USUAL_BATCHES)
        spent = np.append(np.arange(size, most, size), most)
        first = random.choice(len(train), spent[0], False)
        for asker in askers:
            curve = _curve(asker._replace(seed=seed), known, data.take(test), first, spent)
            curves[asker.strategy].append(curve)
    accuracies = {name: np.array(own) for name, own in curves.items()}
    return Simulation(name_of(askers[0].template), data.target.name, len(test), spent, accuracies)
